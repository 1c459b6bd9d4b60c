//! Users' own kernels.

use rustix::process::Signal;

use crate::support::video::{Y4m, noise, worst_difference};
use crate::support::{Folder, PROJECT, wait_until};

const BACKENDS: [&str; 2] = ["cpu", "opencl"];
const SAMPLER: &str = "__constant sampler_t S = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;\n";
const AT: &str = "(int2)(get_global_id(0), get_global_id(1))";

/// In ffmpeg's form, with the pixel as `p`.
fn per_plane(result: &str) -> String {
    format!(
        "{SAMPLER}__kernel void k(__write_only image2d_t dst, unsigned int index, __read_only image2d_t src) {{
            float4 p = read_imagef(src, S, {AT});
            write_imagef(dst, {AT}, {result}); }}"
    )
}

/// in.raw through a chain.
#[track_caller]
fn filtered(folder: &Folder, (size, format): (&str, &str), chain: &str, backend: &str) -> Vec<u8> {
    let done = folder
        .run(&format!(
            "-i in.raw --size {size} --input-format {format} -f {chain} --backend {backend} -o raw:-"
        ))
        .ok();
    assert!(!done.stderr.contains("warning"), "{}", done.stderr);
    done.stdout
}

#[test]
fn ffmpegs_kernels_give_ffmpegs_pixels() {
    let folder = Folder::new();
    let shifted = format!("read_imagef(src, S, {AT} + (int2)(index, 1))");
    folder.write(
        "k.cl",
        per_plane(&format!(
            "p * (float4)(0.3f, 0.5f, 0.7f, 1) + 0.25f * {shifted}"
        )),
    );
    for (format, frame_bytes) in [
        ("yuv420p", 38 * 22 * 3 / 2),
        ("gray", 38 * 22),
        ("rgba", 38 * 22 * 4),
    ] {
        folder.write("in.raw", noise(3 * frame_bytes, 1));
        for (ours, theirs) in [
            ("kernel=k.cl", "{}"),
            ("mirror,kernel=k.cl,kernel=k.cl,mirror", "hflip,{},{},hflip"),
        ] {
            let graph = theirs.replace(
                "{}",
                &format!("hwupload,program_opencl=k.cl:k,hwdownload,format={format}"),
            );
            let start = format!(
                "ff -init_hw_device opencl=cl -filter_hw_device cl -f rawvideo -s 38x22 -pix_fmt {format}"
            );
            let expected = folder
                .shell(&format!("{start} -i in.raw -vf {graph} -f rawvideo -"))
                .ok()
                .stdout;
            for backend in BACKENDS {
                assert!(
                    filtered(&folder, ("38x22", format), ours, backend) == expected,
                    "{format}, {ours}, {backend}"
                );
            }
        }
    }
}

#[test]
fn every_format_comes_back_as_it_went_in() {
    let folder = Folder::new();
    folder.write("invert.cl", per_plane("1 - p"));
    for (format, bytes) in [
        ("nv12", 21 + 16),
        ("yuyv422", 48),
        ("bgr24", 63),
        ("bgra", 84),
    ] {
        let (size, samples) = (
            if format == "yuyv422" { "8x3" } else { "7x3" },
            noise(bytes, 2),
        );
        folder.write("in.raw", &samples);
        for backend in BACKENDS {
            let inverted = filtered(&folder, (size, format), "kernel=invert.cl", backend);
            assert!(
                inverted.iter().zip(&samples).all(|(a, b)| *a == 255 - b),
                "{format} on {backend}"
            );
        }
    }
    folder.write("in.raw", noise(6, 3));
    for backend in BACKENDS {
        assert_eq!(
            filtered(
                &folder,
                ("2x2", "yuv420p"),
                "gray,kernel=invert.cl",
                backend
            )[4..],
            [127; 2]
        );
    }
}

#[test]
fn textbook_forms_run_with_helpers_includes_and_parameters() {
    let (folder, samples) = (Folder::new(), noise(5 * 3 * 3, 4));
    folder.write("in.raw", &samples);
    folder.write(
        "my \"kernels\"/parts/types.h",
        "typedef struct { uint add; } Gain;",
    );
    folder.write(
        "my \"kernels\"/helper.h",
        "#include \"parts/types.h\"\nuint4 lift(uint4 p, Gain g) { return p / 2 + g.add; }",
    );
    folder.write(
        "my \"kernels\"/a:b.cl",
        format!(
            "\u{feff}#include \"helper.h\"\r\n{SAMPLER}
            kernel void lifted(write_only image2d_t out, read_only image2d_t in, const int width, int height, uint add /* = 3 */) {{
                int2 at = {AT};
                if (at.x == 0 && at.y == 0) printf(\"size %d by %d\\n\", width, height);
                Gain gain = {{ add }};
                write_imageui(out, at, lift(read_imageui(in, S, at), gain)); }}
            kernel void red(read_only image2d_t in, write_only image2d_t out, sampler_t sampler) {{
                write_imagef(out, {AT}, read_imagef(in, sampler, {AT}).xxxx); }}"
        ),
    );
    for backend in BACKENDS {
        let through = |options: &str| {
            filtered(
                &folder,
                ("5x3", "bgr24"),
                &format!("'kernel=my \"kernels\"/a:b.cl{options}'"),
                backend,
            )
        };
        assert_eq!(
            through(":name=lifted"),
            samples
                .iter()
                .map(|sample| sample / 2 + 3)
                .collect::<Vec<_>>()
        );
        assert_eq!(
            through(":add=9:name=lifted"),
            samples
                .iter()
                .map(|sample| sample / 2 + 9)
                .collect::<Vec<_>>()
        );
        assert_eq!(
            through(":name=red"),
            samples
                .chunks(3)
                .flat_map(|bgr| [bgr[2]; 3])
                .collect::<Vec<_>>()
        );
    }
    let run = |options: &str| {
        folder.shell(&format!(
            "cd my*; softlens -i pattern --size 8x4 --frames 1 -o - -f kernel=a:b.cl{options}"
        ))
    };
    assert_eq!(
        Y4m::parse(&run(":name=lifted").exits(0, "size 8 by 4").stdout)
            .frames
            .len(),
        1
    );
    run("").exits(2, "several kernels");
    run(":name=lifted:ad=1").exits(2, "did you mean 'add'");
    run(":name=lifted:add=-1").exits(2, "add takes a whole number from 0 up");
}

#[test]
fn saving_rebuilds_the_kernel_and_the_last_good_one_goes_on() {
    let folder = Folder::new();
    folder.write("level.h", "#define LEVEL 10");
    folder.write(
        "k.cl",
        format!(
            "#include \"level.h\"\n{}",
            per_plane("(float4)(LEVEL / 255.0f)")
        ),
    );
    let mut run =
        folder.start("-i pattern --size 8x4 --input-format gray -f kernel=k.cl -o out.raw");
    let wait_for_level = |level: u8| {
        let length = folder.length("out.raw");
        wait_until(&format!("level {level}"), || {
            folder.length("out.raw") > length && folder.read("out.raw").last() == Some(&level)
        });
    };
    wait_for_level(10);
    folder.write("level.h", "#define LEVEL 20");
    wait_for_level(20);
    folder.write("k.cl", format!("\n\n{}", per_plane("no_such_name")));
    run.wait_to_say("k.cl:6:");
    wait_for_level(20);
    folder.write(
        "k.cl",
        per_plane("(float4)(level / 255)").replace("src)", "src, float level /* = 30 */)"),
    );
    wait_for_level(30);
    folder
        .shell("mkdir elsewhere; cd elsewhere; softlens ctl set kernel=../k.cl:level=40")
        .ok();
    wait_for_level(40);
    run.stop(Signal::TERM).exits(0, "no_such_name");
}

#[test]
fn with_no_device_the_message_says_what_to_install() {
    let folder = Folder::new();
    folder.write("k.cl", per_plane("p"));
    folder
        .shell("mkdir none; OCL_ICD_VENDORS=none softlens -i pattern -f kernel=k.cl -o out.y4m")
        .exits(1, "pocl-opencl-icd");
    assert!(!folder.path("out.y4m").exists());
}

#[test]
fn the_examples_do_what_they_say() {
    let folder = Folder::new();
    // Dark on the left and light on the right.
    folder.write("in.raw", [[60; 8], [180; 8]].concat().repeat(16));
    let row = |chain: &str, y: usize| {
        filtered(
            &folder,
            ("16x16", "gray"),
            &format!("kernel={PROJECT}/kernels/examples/{chain}"),
            "cpu",
        )[16 * y..][..16]
            .to_vec()
    };
    assert_eq!(row("edges.cl", 8)[6..10], [0, 255, 255, 0]);
    assert_eq!(row("sharpen.cl", 8)[6..10], [60, 30, 210, 180]);
    assert_eq!(
        row("pixelate.cl:across=3", 8),
        [&[60; 5][..], &[180; 11]].concat()
    );
    assert!(
        worst_difference(
            &[
                row("vignette.cl", 8)[8],
                row("vignette.cl:strength=1", 0)[15]
            ],
            &[180, 22]
        ) <= 1
    );
}

#[test]
fn pixels_that_are_not_written_hold_no_earlier_picture() {
    let folder = Folder::new();
    folder.write("white.raw", [255; 256 * 64]);
    folder.write("copy.cl", per_plane("p"));
    folder.write(
        "idle.cl",
        per_plane("p").replace("write_imagef", "if (p.x > 2) write_imagef"),
    );
    let _run =
        folder.start("-i white.raw --size 256x64 --input-format gray --loop --realtime -o null");
    folder.status();
    for _ in 0..4 {
        folder.shell("for k in copy idle; do softlens ctl set kernel=$k.cl && softlens ctl snapshot -y $k.png; done").ok();
        assert!(
            folder.decode("idle.png", "gray") == [0; 256 * 64]
                && folder.decode("copy.png", "gray") == [255; 256 * 64]
        );
    }
}

#[test]
fn a_required_work_group_size_is_used_or_explained() {
    let (folder, samples) = (Folder::new(), noise(16 * 8, 5));
    folder.write("in.raw", &samples);
    folder.write(
        "k.cl",
        per_plane("p").replace(
            "__kernel",
            "__kernel __attribute__((reqd_work_group_size(8, 8, 1)))",
        ),
    );
    assert_eq!(
        filtered(&folder, ("16x8", "gray"), "kernel=k.cl", "cpu"),
        samples
    );
    folder
        .run("-i in.raw --size 32x4 --input-format gray -f kernel=k.cl -o null")
        .exits(2, "do not fill a 32x4 image");
}
