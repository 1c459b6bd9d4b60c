//! `--backend auto`, with PoCL passed off as a GPU. It is far slower than our own back end.

use rustix::process::Signal;

use crate::device_faults::{WITH_LOADER, folder_with_loader};
use crate::support::{Folder, wait_until};

/// Calls every device a GPU, and tells of each context that is made and released.
const SLOW_GPU: &str = r#"
int clGetDeviceInfo(void *device, unsigned name, size_t size, void *value, size_t *length) {
    int status = REAL(clGetDeviceInfo)(device, name, size, value, length);
    if (name == 0x1000 /* CL_DEVICE_TYPE */ && value) *(unsigned long *)value = 4;
    return status;
}
void *clCreateContext(void *properties, unsigned count, void *devices, void *notify, void *data, int *status) {
    fputs("context made\n", stderr);
    return REAL(clCreateContext)(properties, count, devices, notify, data, status);
}
int clReleaseContext(void *context) {
    fputs("context released\n", stderr);
    return REAL(clReleaseContext)(context);
}"#;

fn gpu_frames(folder: &Folder) -> u64 {
    folder.status()["frames_by_backend"]["opencl"]
        .as_u64()
        .unwrap_or(0)
}

#[test]
fn a_slow_gpu_is_tried_briefly_and_let_go_and_sleeps_through_a_pause() {
    let folder = folder_with_loader(SLOW_GPU);
    let mut run = folder.start_shell(&format!(
        "{WITH_LOADER} exec softlens -i pattern --size 640x360 -f denoise,blur=4 -o null"
    ));
    run.wait_to_say("context released");
    let tried = gpu_frames(&folder);
    assert!((1..25).contains(&tried), "{tried}");
    folder.wait_for_status("backend", "cpu");

    // After a pause there is a new trial. A pause in the middle of it leaves no context either.
    folder.run("ctl pause").ok();
    wait_until("a card", || {
        folder.run("ctl status").text().contains("paused")
    });
    std::thread::sleep(std::time::Duration::from_millis(200));
    folder.run("ctl resume").ok();
    wait_until("a second context", || {
        run.said().matches("context made").count() == 2
    });
    folder.run("ctl pause").ok();
    wait_until("its release", || {
        run.said().matches("context released").count() == 2
    });
    run.stop(Signal::TERM).ok();
}

#[test]
fn a_short_job_on_a_file_never_wakes_the_gpu() {
    let folder = folder_with_loader(SLOW_GPU);
    let done = folder
        .shell(&format!(
            "{WITH_LOADER} softlens -i in.y4m --loop --frames 3000 -o null"
        ))
        .ok();
    assert!(!done.stderr.contains("context made"), "{}", done.stderr);
}
