.PHONY: channels

INRIA = --people $(SHARED)/inria/people_96x160.zip --scenes $(SHARED)/detector/photos.zip --only 'inria/*' --without 'inria/pos*'

channels: .venv/.dev  ## train the bundled ACF and LDCF again
	$(BIN)/sceneshift-design train-channels acf $(INRIA) -o models/acf.forest
	$(BIN)/sceneshift-design train-channels ldcf $(INRIA) --trees 2048 -o models/ldcf.forest
