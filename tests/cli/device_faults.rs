//! An OpenCL device that fails or hangs in the middle of a job.

use crate::support::Folder;
use crate::support::video::Y4m;

/// The real OpenCL loader, but for the waits from the tenth on.
const FAULTY_LOADER: &str = r#"
#include <dlfcn.h>
#include <unistd.h>
int clFinish(void *queue) {
    static int calls;
    if (++calls >= 10) { FAULT; }
    return ((int (*)(void *))dlsym(dlopen("libOpenCL.so.1", RTLD_NOW), "clFinish"))(queue);
}"#;

#[test]
fn the_cpu_takes_over_with_no_frame_lost() {
    let folder = Folder::new();
    folder.write("in.y4m", Y4m::noise("W64 H48 F30:1 Cmono", 30).bytes());
    folder.write("loader.c", FAULTY_LOADER);
    let expected = folder.run("-i in.y4m --backend cpu -o -").ok().stdout;
    for (fault, saying) in [("return -5", "to the CPU: OpenCL failed"), ("for (;;) pause()", "has hung")] {
        folder.shell(&format!("cc -shared -fPIC '-DFAULT={fault}' loader.c -Wl,--no-as-needed -l:libOpenCL.so.1 -o loader.so")).ok();
        let done = folder.shell(
            "OPENCL_DYLIB_PATH=$PWD/loader.so softlens -i in.y4m --backend opencl -o - --report r.json",
        );
        assert!(done.exits(0, saying).stdout == expected);
        let by_backend = &folder.report()["frames_by_backend"];
        assert_eq!([&by_backend["opencl"], &by_backend["cpu"]], [9, 21]);
    }
}

#[test]
fn a_kernel_that_hangs_ends_a_file_job_with_its_cause() {
    let folder = Folder::new();
    folder.write("in.y4m", Y4m::noise("W2 H2 F30:1 Cmono", 30).bytes());
    folder.write(
        "stuck.cl",
        "__kernel void stuck(__write_only image2d_t to, uint index, __read_only image2d_t from) {
            for (volatile uint i = index; i == 20;) write_imagef(to, (int2)(0, 0), (float4)(0)); }",
    );
    let done = folder
        .shell("OCL_ICD_VENDORS=/etc/OpenCL/vendors/pocl.icd softlens -i in.y4m -f kernel=stuck.cl -o -");
    assert_eq!(Y4m::parse(&done.exits(1, "endless loops").stdout).frames.len(), 20);
}
