//! The commands that describe and measure the machine.

use crate::support::Folder;

#[test]
fn devices_tests_each_opencl_device() {
    let folder = Folder::new();
    let listing = folder.run("devices --json").ok().json();
    let platforms = listing["opencl"].as_array().unwrap();
    let devices: Vec<_> = platforms
        .iter()
        .flat_map(|platform| platform["devices"].as_array().unwrap())
        .collect();
    assert!(
        devices
            .iter()
            .any(|device| device["self_test"] == "passed" && device["image_support"] == true)
    );
    assert!(
        folder
            .run("devices")
            .ok()
            .text()
            .contains("vector addition: passed")
    );
}

#[test]
fn without_opencl_the_cpu_serves() {
    let folder = Folder::new();
    folder.shell("mkdir vendors").ok();
    for lack in [
        "OCL_ICD_VENDORS=vendors",
        "OPENCL_DYLIB_PATH=absent.so OCL_ICD_VENDORS=vendors",
    ] {
        folder
            .shell(&format!(
                "{lack} softlens -i pattern --frames 3 -o null --report r.json"
            ))
            .ok();
        assert_eq!(folder.report()["backend"], "cpu");
        folder
            .shell(&format!(
                "{lack} softlens -i pattern --backend opencl -o null"
            ))
            .exits(1, "pocl-opencl-icd");
        assert_eq!(
            folder
                .shell(&format!("{lack} softlens devices --json"))
                .ok()
                .json()["auto"],
            "cpu"
        );
    }
}

#[test]
fn bench_times_the_same_work_that_a_run_does() {
    let folder = Folder::new();
    folder.write("in.yuv", crate::support::video::noise(64 * 36 * 3 / 2, 1));
    let expected = folder
        .run("-i in.yuv --size 64x36 --input-format i420 -f blur=3 -o raw:-")
        .ok()
        .stdout;
    for backend in ["cpu", "opencl"] {
        let rows = folder.run(&format!("bench --json --backend {backend} --size 64x36 -f blur=3 --duration 1 --samples in.yuv --result {backend}")).ok().json();
        assert!(
            rows[0]["backend"] == backend
                && ["ms", "floor_ms", "fps", "floor_fps"]
                    .iter()
                    .all(|key| rows[0][key].as_f64() > Some(0.0))
        );
        assert_eq!(folder.read(backend), expected);
    }
}
