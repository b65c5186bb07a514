.PHONY: paper

PAPER_TEST ?= TUD-Stadtmitte

paper: .venv/.dev  ## the paper's experiment: out/paper.md and out/paper.png
	$(BIN)/python -m sceneshift_design.paper run $(wildcard $(SHARED)/sequences/*) --test $(SHARED)/sequences/$(PAPER_TEST)
