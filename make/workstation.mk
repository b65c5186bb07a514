.PHONY: profiles

profiles: .venv/.dev  ## estimate the boards' profiles again, after a detector or a stage has changed its cost
	OPENBLAS_NUM_THREADS=1 OPENCV_FOR_THREADS_NUM=1 $(BIN)/python -m benchmarks.boards $(SHARED)
