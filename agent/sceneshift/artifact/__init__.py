"""The one file that a device needs: what is in it, and its checked envelope."""
