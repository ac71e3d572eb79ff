# make demo [INPUT=clip.mp4]   play a clip through the real node; the result goes in demo/
# make test                    lint, types and tests
# make soak [FRAMES=100000]    check that the node neither dies nor grows
#
# Each makes its own environment under .venvs. ROS=system uses the ROS 2 that is sourced, and is
# the default if there is one. Otherwise ROS 2 comes from PyPI: ROS=kilted, or ROS=jazzy.

SHELL := /bin/bash
# A system's ROS is built for the system's Python, and Jazzy's NumPy for none after 3.12.
PYTHON_system := PYENV_VERSION=system python3
PYTHON_jazzy := PYENV_VERSION=3.12 python3.12
PYTHON_kilted := python$(file < .python-version)
ROS ?= $(shell $(or $(PYTHON),$(PYTHON_system)) -c 'import rclpy' 2>/dev/null && echo system || echo kilted)
ROS := $(ROS)
PYTHON ?= $(PYTHON_$(ROS))
FRAMES ?= 100000
ENV := .venvs/$(ROS)
PIP := $(ENV)/bin/pip install --quiet
INTERFACES := $(ENV)/interfaces

# Nothing here needs another computer, so no picture leaves this one.
export ROS_AUTOMATIC_DISCOVERY_RANGE := LOCALHOST
export INPUT
export PATH := $(CURDIR)/$(ENV)/bin:$(PATH)

ifeq ($(ROS),system)
# The system's compiled modules, such as cv_bridge, need the NumPy that they were built for.
VENV_OPTIONS := --system-site-packages
PIP += "numpy==$(shell $(PYTHON) -c 'import numpy; print(numpy.__version__)')"
else
export AMENT_PREFIX_PATH := $(CURDIR)/$(ENV)
unexport PYTHONPATH LD_LIBRARY_PATH
WITH_INTERFACES := source $(INTERFACES)/install/local_setup.bash &&
INTERFACES_BUILT := $(INTERFACES)/built
endif

.PHONY: demo test pytest lint soak

demo: $(ENV)/runs
	python -m face_landmarks_ros.ros.tools.demo $${INPUT:+"$$INPUT"}

# Types are checked against one set of stubs, the newest, whichever ROS the tests use.
test:
	$(MAKE) --no-print-directory lint ROS=kilted
	$(MAKE) --no-print-directory pytest ROS=$(ROS)

pytest: $(ENV)/tests $(INTERFACES_BUILT)
	$(WITH_INTERFACES) python -m pytest

lint: $(ENV)/tests
	ruff check
	ruff format --check
	mypy

soak: $(ENV)/tests $(INTERFACES_BUILT)
	$(WITH_INTERFACES) python -m face_landmarks_ros.ros.tools.soak --frames $(FRAMES)

$(ENV)/runs: requirements/$(ROS).txt setup.py
	test -x $(ENV)/bin/pip || $(PYTHON) -m venv $(VENV_OPTIONS) $(ENV)
	$(PIP) -r $<
	$(PIP) --no-deps --use-pep517 --editable .
	touch $@

$(ENV)/tests: $(ENV)/runs requirements/tools.txt $(wildcard requirements/$(ROS)-tests.txt)
	$(PIP) -r requirements/$(ROS).txt $(addprefix -r ,$(filter %.txt,$^))
	touch $@

# The wheels' CMake files name a folder of the machine that built them, which sed removes.
$(INTERFACES)/built: $(ENV)/tests $(wildcard test/interfaces/*/msg/*)
	grep -rl /opt/python/ $(ENV)/share --include='*Export.cmake' \
	  | xargs -r sed -i -E 's#"/opt/python/[^"]*"#""#'
	CMAKE_PREFIX_PATH=$$AMENT_PREFIX_PATH colcon --log-base $(INTERFACES)/log build \
	  --base-paths test/interfaces --merge-install --build-base $(INTERFACES)/build \
	  --install-base $(INTERFACES)/install --cmake-args -DBUILD_TESTING=OFF
	touch $@
