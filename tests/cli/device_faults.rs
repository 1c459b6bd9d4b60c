//! An OpenCL driver that fails or hangs: at the start of a job, in the middle, or at its end.

use std::io::Write;

use rustix::process::Signal;

use crate::support::video::Y4m;
use crate::support::{Folder, wait_until};

/// The start of a library that stands in for the OpenCL loader. What it does not define is the real one's.
const LOADER_PRELUDE: &str = r#"
#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>
#define REAL(name) ((__typeof__(&name))dlsym(dlopen("libOpenCL.so.1", RTLD_NOW), #name))
#define HANG for (;;) pause()
"#;
pub const WITH_LOADER: &str =
    "OPENCL_DYLIB_PATH=$PWD/loader.so OCL_ICD_VENDORS=/etc/OpenCL/vendors/pocl.icd";
const FRAMES: u64 = 30;
const COPYING_KERNEL: &str =
    "__kernel void copy(__write_only image2d_t to, __read_only image2d_t from) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    write_imagef(to, at, read_imagef(from, at)); }";

/// A folder with a clip in in.y4m, and with a loader that has these functions of its own.
pub fn folder_with_loader(functions: &str) -> Folder {
    let folder = Folder::new();
    folder.write("in.y4m", Y4m::noise("W64 H48 F30:1 Cmono", FRAMES).bytes());
    folder.write("loader.c", format!("{LOADER_PRELUDE}{functions}"));
    folder
        .shell("cc -shared -fPIC loader.c -Wl,--no-as-needed -l:libOpenCL.so.1 -o loader.so")
        .ok();
    folder
}

/// Filters `input` on the faulty loader, and checks that the result is the CPU's. Gives the number of frames
/// that OpenCL made, and the number that the CPU made.
#[track_caller]
fn filter_with_no_frame_lost(folder: &Folder, input: &str, saying: &str) -> [u64; 2] {
    let expected = folder
        .run(&format!("-i {input} --backend cpu -o -"))
        .ok()
        .stdout;
    let done = folder.shell(&format!(
        "{WITH_LOADER} softlens -i {input} --backend opencl -o - --report r.json"
    ));
    assert!(done.exits(0, saying).stdout == expected);
    let report = folder.report();
    ["opencl", "cpu"].map(|backend| report["frames_by_backend"][backend].as_u64().unwrap_or(0))
}

/// A wait that does `fault` from its tenth call on.
fn faulty_wait(fault: &str) -> String {
    format!(
        "int clFinish(void *queue) {{
            static int calls;
            if (++calls >= 10) {{ {fault}; }}
            return REAL(clFinish)(queue);
        }}"
    )
}

/// A `clCreateBuffer` that does `action` before it allocates pinned memory.
fn before_pinning(action: &str) -> String {
    format!(
        "void *clCreateBuffer(void *context, long flags, size_t size, void *host, int *error) {{
            enum {{ CL_MEM_ALLOC_HOST_PTR = 16 }};
            if (flags & CL_MEM_ALLOC_HOST_PTR) {{ {action}; }}
            return REAL(clCreateBuffer)(context, flags, size, host, error);
        }}"
    )
}

#[test]
fn the_cpu_takes_over_with_no_frame_lost() {
    for (fault, saying) in [
        ("return -5", "to the CPU: OpenCL failed"),
        ("HANG", "has hung"),
    ] {
        let folder = folder_with_loader(&faulty_wait(fault));
        assert_eq!(
            filter_with_no_frame_lost(&folder, "in.y4m", saying),
            [9, 21]
        );
    }
}

#[test]
fn a_hang_in_pinning_memory_loses_no_frame() {
    // The first call is made for the capture thread, or for a thread that decodes.
    let folder = folder_with_loader(&before_pinning("HANG"));
    folder
        .shell("ff -i in.y4m -pix_fmt yuvj420p -f mjpeg in.mjpeg")
        .ok();
    for input in ["in.y4m", "in.mjpeg"] {
        let [_, on_cpu] = filter_with_no_frame_lost(&folder, input, "has hung");
        assert!(on_cpu > 0, "{input}");
    }
}

#[test]
fn a_settled_run_pins_no_more_memory() {
    let folder = folder_with_loader(&before_pinning(r#"fprintf(stderr, "pinning %zu\n", size)"#));
    let job = "softlens -i in.y4m --loop --frames 1000 -f scale=32x24 --backend opencl -o null";
    let said = folder.shell(&format!("{WITH_LOADER} {job}")).ok().stderr;
    let sizes = said
        .lines()
        .filter_map(|line| line.strip_prefix("pinning "));
    let (inputs, results): (Vec<usize>, Vec<usize>) = sizes
        .map(|size| size.parse::<usize>().unwrap())
        .partition(|&size| size >= 64 * 48);
    // The queues and the slots hold about ten frames of each kind.
    assert!(
        (1..20).contains(&inputs.len()) && (1..20).contains(&results.len()),
        "{said}"
    );
}

#[test]
fn a_hang_in_releasing_does_not_keep_a_job_from_ending() {
    for function in ["clEnqueueUnmapMemObject", "clReleaseKernel"] {
        let folder = folder_with_loader(&format!("int {function}() {{ HANG; }}"));
        assert_eq!(
            filter_with_no_frame_lost(&folder, "in.y4m", ""),
            [FRAMES, 0],
            "{function}"
        );
    }
}

#[test]
fn a_hang_in_releasing_the_old_chain_loses_no_frame() {
    let folder = folder_with_loader("int clReleaseSampler() { HANG; }");
    folder.write("copy.cl", COPYING_KERNEL);
    let mut fifo = folder.fifo("in");
    let job = "softlens -i in -f kernel=copy.cl --backend cpu -o null --socket softlens.sock --report r.json";
    let run = folder.start_shell(&format!("{WITH_LOADER} exec {job}"));
    let video = Y4m::noise("W64 H48 F30:1 Cmono", 1);
    fifo.write_all(&video.bytes()).unwrap();
    wait_until("the first frame", || {
        folder.status()["frames"]["delivered"] == 1
    });
    folder.run("ctl set mirror").ok();
    fifo.write_all(&[b"FRAME\n", &video.frames[0][..]].concat())
        .unwrap();
    drop(fifo);
    run.wait().exits(0, "has hung while releasing");
    assert_eq!(folder.report()["frames"]["delivered"], 2);
}

#[test]
fn a_kernel_that_gets_no_memory_ends_a_file_job_with_that_cause() {
    let folder = folder_with_loader(&faulty_wait(
        "enum { CL_OUT_OF_HOST_MEMORY = -6 }; return CL_OUT_OF_HOST_MEMORY",
    ));
    folder.write("copy.cl", COPYING_KERNEL);
    let done = folder.shell(&format!(
        "{WITH_LOADER} softlens -i in.y4m -f kernel=copy.cl -o null"
    ));
    done.exits(1, "no other to run the kernel: out of memory");
}

#[test]
fn a_hang_in_opening_the_next_device_leads_to_the_one_after() {
    // The first device fails once, the second never opens, and the third is sound.
    let hang_in_second_context = "
        void *clCreateContext(void *properties, int count, void *devices, void *notify, void *data, int *error) {
            static int calls;
            if (++calls == 2) HANG;
            return REAL(clCreateContext)(properties, count, devices, notify, data, error);
        }";
    let folder =
        folder_with_loader(&(faulty_wait("if (calls == 10) return -5") + hang_in_second_context));
    folder.write("copy.cl", COPYING_KERNEL);
    let job = "softlens -i in.y4m -f kernel=copy.cl --backend cpu -o -";
    let done = folder.shell(&format!(
        "{WITH_LOADER} POCL_DEVICES='pthread pthread pthread' {job}"
    ));
    assert!(
        Y4m::parse(&done.exits(0, "has hung").stdout).frames
            == Y4m::parse(&folder.read("in.y4m")).frames
    );
}

/// Each of these takes the long timeout, so they run side by side.
#[test]
fn a_hang_before_the_first_frame_is_noticed() {
    let never_lists = folder_with_loader("int clGetPlatformIDs() { HANG; }");
    let starting = never_lists.start_shell(&format!(
        "{WITH_LOADER} exec softlens -i in.y4m --backend opencl -o null"
    ));

    let never_builds = folder_with_loader("int clBuildProgram() { HANG; }");
    never_builds.write("copy.cl", COPYING_KERNEL);
    let building = never_builds.start_shell(&format!(
        "{WITH_LOADER} exec softlens -i in.y4m -f kernel=copy.cl -o null"
    ));

    // `auto` moves only to a device that calls itself a GPU.
    let never_uploads = folder_with_loader(
        "int clEnqueueWriteImage() { HANG; }
        int clGetDeviceInfo(void *device, int name, size_t size, long *value, size_t *size_used) {
            enum { CL_DEVICE_TYPE = 0x1000, CL_DEVICE_TYPE_GPU = 4 };
            int status = REAL(clGetDeviceInfo)(device, name, size, value, size_used);
            if (name == CL_DEVICE_TYPE && value) *value = CL_DEVICE_TYPE_GPU;
            return status;
        }",
    );
    let mut moving = never_uploads.start_shell(&format!(
        "{WITH_LOADER} exec softlens -i pattern --size 64x36 -o null --socket softlens.sock"
    ));

    moving.wait_to_say("trying the GPU");
    moving.wait_to_say("has hung; moving to the CPU");
    let delivered = || {
        never_uploads.status()["frames"]["delivered"]
            .as_u64()
            .unwrap()
    };
    let before = delivered();
    wait_until("frames to flow again", || delivered() > before);
    moving.stop(Signal::TERM).ok();
    starting.wait().exits(1, "has hung while starting up");
    building
        .wait()
        .exits(1, "has hung while building the kernel");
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
    let done = folder.shell(
        "OCL_ICD_VENDORS=/etc/OpenCL/vendors/pocl.icd softlens -i in.y4m -f kernel=stuck.cl -o -",
    );
    assert_eq!(
        Y4m::parse(&done.exits(1, "endless loops").stdout)
            .frames
            .len(),
        20
    );
}
