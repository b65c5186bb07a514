from tests.support.browser import browser, page, screen  # noqa: F401
