PYTHON ?= python3
SHARED ?= $(or $(wildcard ../shared),out/data)
JOBS ?= auto
BIN := .venv/bin
PYTEST = $(BIN)/pytest --numprocesses $(JOBS) --dist worksteal

# PETS09-S2L1 is the demo's clip, so the default artifact must not have seen it.
DESIGN_SEQUENCES = $(filter-out %/PETS09-S2L1,$(wildcard $(SHARED)/sequences/*))

.PHONY: demo test test-all lint artifact commercial-artifact gate bench peers
.DELETE_ON_ERROR:

demo: .venv/.device out/yard-later.mp4  ## track real pedestrians through a change of scene; MQTT=mqtt://HOST:PORT publishes too
	$(BIN)/sceneshift run out/yard-later.mp4 --artifact examples/demo/yard.ssa --output out/demo.mp4 --output out/demo.jsonl \
		$(if $(MQTT),--mqtt "$$MQTT")
	@$(BIN)/python examples/demo/compare.py out/yard-later.mp4 examples/demo/yard.ssa
	@echo "Watch out/demo.mp4: its caption names the detector, which changes at nightfall. The messages are in out/demo.jsonl."

test: .venv/.dev  ## the quick tests, side by side; JOBS=N sets how many at once
	$(PYTEST) -m 'not slow'

test-all: .venv/.dev  ## the slow ones too, as in CI
	$(PYTEST)

lint: .venv/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy

artifact: .venv/.dev out/films/.rendered  ## rebuild the default artifact
	$(BIN)/sceneshift-design compile $(DESIGN_SEQUENCES) out/films/* --scenarios 22 --profile models/reference-profile.json \
		--keep-all --no-fallback -o models/default.ssa

commercial-artifact: .venv/.dev  ## rebuild the one for commercial use; PHOTOS=ZIP has pictures whose terms allow that
	$(BIN)/pip install --quiet --editable '.[render]'
	$(BIN)/python -m sceneshift_design.rendering.films '$(PHOTOS)' out/commercial-films --streets
	$(BIN)/sceneshift-design compile out/commercial-films/* --scenarios 14 --least-threshold 0.6 \
		--detectors models/stride-open.tflite,models/stride-open-street.tflite --profile models/reference-profile.json \
		-o models/commercial.ssa

out/films/.rendered: | .venv/.dev
	$(BIN)/pip install --quiet --editable '.[render]'
	$(BIN)/python -m sceneshift_design.rendering.films $(SHARED)/detector/photos.zip out/films
	@touch $@

gate: .venv/.dev  ## store the accuracy gate's figures, after a change that is meant to move them
	$(BIN)/python -m benchmarks.gate $(SHARED)

bench: .venv/.dev peers  ## measure, and store the results in the manual; ONLY=NAME picks parts
	$(BIN)/python -m benchmarks --shared $(SHARED) --peers .venv-peers/bin/python $(ONLY)

peers: .venv-peers/.installed

out/vtest.avi:
	scripts/fetch-demo-clip $@

out/yard-later.mp4: out/vtest.avi examples/demo/clips.py | .venv/.device
	$(BIN)/python examples/demo/clips.py out/vtest.avi out

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.device: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	@touch $@

.venv/.dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[dev]'
	@touch $@ .venv/.device

# TrackEval and roboflow's trackers ask for opencv-python, which would overwrite our cv2.
.venv-peers/.installed:
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install --quiet ai-edge-litert opencv-python-headless supervision pydeprecate rich requests \
		pycocotools tabulate
	.venv-peers/bin/pip install --quiet --no-deps trackers==2.6.1 trackeval==1.3.0
	@touch $@

include $(wildcard make/*.mk)
