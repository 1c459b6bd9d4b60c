# Each target installs the system packages that it lacks. ARGS is passed to softlens, or to the benchmark.

BUILD_PACKAGES = gcc libc6-dev linux-libc-dev libclang-dev libpipewire-0.3-dev pkg-config
WINDOW_PACKAGES = libx11-6 libxcursor1 libxkbcommon0
PIPEWIRE_PACKAGES = dbus-daemon dbus-bin pipewire pipewire-bin wireplumber xdg-desktop-portal
BROWSER_PACKAGES = chromium firefox-esr
TEST_PACKAGES = pocl-opencl-icd ocl-icd-libopencl1 oclgrind python3 ffmpeg mpv xvfb xdotool x11-apps x11-utils weston xwayland time \
	gstreamer1.0-tools gstreamer1.0-plugins-base gstreamer1.0-plugins-good gstreamer1.0-plugins-bad gstreamer1.0-pipewire \
	openbox desktop-file-utils $(PIPEWIRE_PACKAGES) $(BROWSER_PACKAGES)
VM_PACKAGES = qemu-system-x86 busybox-static cpio kmod make gcc v4l-utils ffmpeg systemd dbus-user-session sudo python3 $(PIPEWIRE_PACKAGES)

CARGO_TEST = cargo test --release --locked
IN_CAMERA_VM = $(CARGO_TEST) --config 'target."cfg(unix)".runner = "tests/in-camera-vm"'
PYTHON = target/python/bin
MODELS = target/model/selfie_segmentation_landscape.tflite target/model/face_detection_short_range.tflite

.PHONY: build run test lint test-host test-recordings test-ffmpegs test-kernels test-camera test-loopbacks test-browser \
	test-memory test-arm test-installs soak fuzz deb bench

build:
	@tools/need $(BUILD_PACKAGES) $(WINDOW_PACKAGES)
	cargo build --release --locked

run: build
	target/release/softlens $(ARGS)

test: lint test-host test-recordings test-kernels test-camera test-browser

$(PYTHON)/ruff: benches/requirements.txt
	@tools/need python3 python3-venv
	python3 -m venv target/python
	$(PYTHON)/pip install --quiet --requirement $<
	touch $@

# Google's own wheel holds the same bytes that softlens fetches.
$(MODELS) &: | $(PYTHON)/ruff
	$(PYTHON)/pip download --quiet --no-deps --only-binary :all: --python-version 3.11 --dest target/model mediapipe==0.10.14
	$(PYTHON)/python -m zipfile --extract target/model/mediapipe-*.whl target/model/wheel
	mv target/model/wheel/mediapipe/modules/selfie_segmentation/selfie_segmentation_landscape.tflite target/model
	mv target/model/wheel/mediapipe/modules/face_detection/face_detection_short_range.tflite target/model
	rm -r target/model/wheel target/model/*.whl

lint: $(PYTHON)/ruff
	@tools/need $(BUILD_PACKAGES) shellcheck
	@cargo fmt --version >/dev/null && cargo clippy --version >/dev/null || rustup component add rustfmt clippy
	cargo fmt --all --check
	rustfmt --edition 2024 --check tests/fuzz/target.rs
	cargo check --locked --workspace
	cargo clippy --locked --workspace --all-targets -- -D warnings
	cargo clippy --locked --test '*' -- -D warnings
	shellcheck .ci/run tools/* tests/camera-vm tests/in-camera-vm tests/with-* tests/newcomer
	$(PYTHON)/ruff format --no-cache --config benches/pyproject.toml --check benches tests
	$(PYTHON)/ruff check --no-cache --config benches/pyproject.toml benches tests
	$(PYTHON)/mypy --config-file benches/pyproject.toml --cache-dir target/mypy benches

test-host: build $(MODELS)
	@tools/need $(TEST_PACKAGES)
	$(CARGO_TEST)

# The recording tests run one at a time, because a job at real-time pace drops frames beside another test.
test-recordings: build
	@tools/need $(TEST_PACKAGES)
	$(CARGO_TEST) --test recordings -- --test-threads 1

# The same with other versions of ffmpeg beside the system's, which is 5.1 on Debian 12.
FFMPEG_VERSIONS = 4.4 8
test-ffmpegs: test-recordings $(FFMPEG_VERSIONS:%=target/ffmpeg-%/bin/ffmpeg)
	for version in $(FFMPEG_VERSIONS); do \
		FFMPEG_UNDER_TEST=$(CURDIR)/target/ffmpeg-$$version/bin $(CARGO_TEST) --test recordings -- --test-threads 1 || exit; \
	done

target/ffmpeg-%/bin/ffmpeg:
	@command -v micromamba >/dev/null || { echo "Other versions of ffmpeg come from conda-forge: install micromamba." >&2; exit 1; }
	micromamba create --yes --quiet --prefix $(CURDIR)/target/ffmpeg-$* --channel conda-forge ffmpeg=$*

# Oclgrind logs races and out-of-bounds access, but does not fail on them. Its library stands in for the
# OpenCL loader, which softlens opens by name. It cannot run two tests at once.
OCLGRIND = oclgrind --data-races --check-api --log target/oclgrind.log
test-kernels: build
	@tools/need $(TEST_PACKAGES)
	rm -f target/oclgrind.log
	OPENCL_DYLIB_PATH=liboclgrind-rt.so $(CARGO_TEST) --config 'target."cfg(unix)".runner = "$(OCLGRIND)"' \
		--lib every_kernel -- --nocapture --test-threads 1
	cat target/oclgrind.log && test ! -s target/oclgrind.log

test-camera: deb $(MODELS)
	@tools/need $(VM_PACKAGES)
	$(IN_CAMERA_VM) --test camera

# The same on v4l2loopback 0.12, 0.13 and 0.15.
test-loopbacks: deb $(MODELS)
	@tools/need $(VM_PACKAGES)
	for suite in bookworm bookworm-backports trixie; do \
		tests/with-loopback $$suite $(IN_CAMERA_VM) --test camera || exit; \
	done

test-browser: build
	@tools/need $(VM_PACKAGES) $(BROWSER_PACKAGES)
	$(IN_CAMERA_VM) --test browser -- --nocapture

# Valgrind has no AVX-512, so this covers the levels up to AVX2.
VALGRIND = valgrind --quiet --error-exitcode=1
test-memory: build $(MODELS)
	@tools/need valgrind
	$(CARGO_TEST) --config 'target."cfg(unix)".runner = "$(VALGRIND)"' --lib -- on_the_cpu frame:: model::

ARM = aarch64-unknown-linux-gnu
test-arm: $(MODELS)
	@tools/need $(BUILD_PACKAGES) gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user
	test -d "$$($${RUSTC:-rustc} --print target-libdir --target $(ARM))" || rustup target add $(ARM)
	BINDGEN_EXTRA_CLANG_ARGS=-I/usr/aarch64-linux-gnu/include $(CARGO_TEST) --target $(ARM) \
		--config 'target.$(ARM).linker = "aarch64-linux-gnu-gcc"' \
		--config 'target.$(ARM).runner = "qemu-aarch64 -L /usr/aarch64-linux-gnu"' \
		--lib -- on_the_cpu model:: --nocapture

test-installs: deb
	@tools/need $(TEST_PACKAGES) git
	tools/check-installs

soak: build
	@tools/need $(VM_PACKAGES)
	$(CARGO_TEST) --test soak million -- --nocapture
	$(IN_CAMERA_VM) --test soak live -- --nocapture

fuzz: $(MODELS)
	@tools/need $(BUILD_PACKAGES) g++
	tools/fuzz $(ARGS)

deb: build
	@tools/need binutils
	tools/make-deb

bench: build $(MODELS)
	@tools/need $(TEST_PACKAGES) libturbojpeg0
	cargo build --release --locked --package rivals --examples
	$(PYTHON)/python benches/run.py $(ARGS)
