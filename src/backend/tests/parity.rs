//! The same bytes from the scalar reference, every instruction set, any thread count and OpenCL.

use super::*;
use crate::error::Error;
use crate::frame::PixelFormat::*;
use crate::plan::{Op, reference};

pub fn cpu_engines() -> Vec<Engine> {
    let cpu = |(set, threads)| {
        Engine::on_cpu(
            Cpu::new(set, threads).unwrap(),
            &Accelerator::default(),
            &Memory::default(),
        )
    };
    let engines: Vec<Engine> = instruction_sets()
        .into_iter()
        .flat_map(|set| [(set, 1), (set, 3)])
        .map(cpu)
        .collect();
    for engine in &engines {
        println!("running on {:?}", engine.current());
    }
    engines
}

pub fn every_engine() -> Vec<Engine> {
    let engine = opencl_engine();
    println!("running on {:?}", engine.current());
    cpu_engines().into_iter().chain([engine]).collect()
}

/// A chain with history gets several frames, since its first shows little.
fn check(engines: &mut [Engine], input: Layout, chain: &str, formats: &[PixelFormat]) {
    let plan = plan(input, chain, formats);
    let frame_count = if plan.history.is_empty() { 1 } else { 3 };
    let mut random = fastrand::Rng::with_seed(7);
    let mut stream = reference::Stream::default();
    for _ in 0..frame_count {
        let frame = noise(input, &mut random);
        let expected = stream.run(&plan, &plan.values, &frame);
        for engine in &mut *engines {
            assert!(
                run(engine, &plan, &frame) == expected,
                "{:?}: {input} through {chain} to {formats:?}",
                engine.current()
            );
        }
    }
    if !plan.history.is_empty() {
        engines.iter_mut().for_each(forget_history);
    }
}

/// A frame that needs no history and no scene makes an engine forget both.
fn forget_history(engine: &mut Engine) {
    let pixel = layout(1, 1, Gray);
    run(engine, &plan(pixel, "none", &[Gray]), &frame(pixel, &[0]));
}

fn random_chain(random: &mut fastrand::Rng) -> String {
    let first = random_filter(random);
    let second = random_filter(random);
    format!("{first},{second}")
}

fn random_filter(random: &mut fastrand::Rng) -> String {
    match random.u8(..10) {
        0 => "gray".into(),
        1 => "mirror".into(),
        2 => format!("convolve={}", random_symmetric_taps(random)),
        3 => format!("blur={}", 256.0 * random.f64().powi(4)),
        4 | 5 => format!("blur={}", 5.0 * random.f64()),
        6 => format!("rotate={}", 90 * random.u32(1..4)),
        7 => format!("scale={}x{}", random.u8(1..), random.u8(1..99)),
        8 => format!("denoise={}", random.u8(1..=4)),
        _ => format!(
            "scale=70x40,crop={}x{}+{}+{}",
            random.u8(1..60),
            random.u8(1..30),
            random.u8(..10),
            random.u8(..10)
        ),
    }
}

fn random_symmetric_taps(random: &mut fastrand::Rng) -> String {
    let radius = random.usize(..32);
    let side: Vec<String> = (0..radius).map(|_| random.u8(..).to_string()).collect();
    let mut taps = side.clone();
    taps.push("9".into());
    taps.extend(side.into_iter().rev());
    taps.join(":")
}

#[test]
fn random_chains_sizes_and_formats() {
    check_random_cases(every_engine(), 1);
}

/// Rings and images take the places of earlier ones here, so an op that relied on fresh memory would show.
#[test]
fn long_random_chains() {
    let mut engines = every_engine();
    let mut random = fastrand::Rng::with_seed(4);
    for format in [Gray, Yuv420p, Yuyv422, Rgb24].repeat(3) {
        let parts: Vec<String> = (0..6).map(|_| random_chain(&mut random)).collect();
        let input = layout(random.usize(1..200), random.usize(1..200), format);
        check(
            &mut engines,
            input,
            &parts.join(",rotate=90,"),
            &[format, Nv12],
        );
    }
}

/// This needs no OpenCL, so it also runs under Valgrind and qemu-user.
#[test]
fn other_random_cases_on_the_cpu() {
    check_random_cases(cpu_engines(), 2);
    check(
        &mut cpu_engines(),
        layout(1281, 721, Yuv420p),
        "blur=2,blur=9",
        &[Yuyv422],
    );
}

fn check_random_cases(mut engines: Vec<Engine>, seed: u64) {
    let mut random = fastrand::Rng::with_seed(seed);
    let formats: Vec<PixelFormat> = PixelFormat::all().collect();
    let sides = [1, 2, 3, 4, 5, 15, 16, 17, 31, 33, 63, 64, 65, 127, 130, 257];
    for &from in &formats {
        for &to in &formats {
            for _ in 0..2 {
                let input = layout(
                    random.choice(sides).unwrap(),
                    random.choice(&sides[..13]).copied().unwrap(),
                    from,
                );
                check(&mut engines, input, &random_chain(&mut random), &[to, from]);
            }
        }
    }
}

#[test]
fn frames_large_enough_for_threads_and_strips() {
    let mut engines = every_engine();
    check(
        &mut engines,
        layout(1921, 1083, Yuv420p),
        "gray,blur=2",
        &[Yuv420p, Gray],
    );
    check(
        &mut engines,
        layout(1921, 1083, Nv12),
        "blur=10,mirror",
        &[Nv12],
    );
    check(
        &mut engines,
        layout(1282, 721, Yuyv422),
        "blur=1",
        &[Bgra, Yuyv422],
    );
    check(&mut engines, layout(8192, 3, Rgba), "blur=40", &[Rgb24]);
    check(
        &mut engines,
        layout(2, 8192, Gray),
        "blur=256,blur=3",
        &[Gray],
    );
}

/// Small enough for Oclgrind, which `make test` also runs it under.
#[test]
fn every_kernel() {
    let mut engine = [opencl_engine()];
    println!("running on {:?}", engine[0].current());
    check(&mut engine, layout(261, 5, Gray), "blur=2,mirror", &[Gray]);
    check(
        &mut engine,
        layout(70, 9, Gray),
        "rotate=90,crop=7x61+1+2,scale=11x61,scale=11x5",
        &[Gray],
    );
    check(
        &mut engine,
        layout(19, 7, Yuv420p),
        "zoom=1.7:x=1,adjust=warmth=1",
        &[Yuv420p],
    );
    check(
        &mut engine,
        layout(9, 7, Rgb24),
        "gray,blur=4",
        &[Bgra, Yuyv422],
    );
    check(
        &mut engine,
        layout(21, 11, Uyvy422),
        "blur=9",
        &[Rgb24, Nv12],
    );
    check(
        &mut engine,
        layout(1, 1, Yuv420p),
        &format!("convolve={}", ["1"; 63].join(":")),
        &[Yuv420p],
    );
}

#[test]
fn pictures_are_fitted_into_other_shapes() {
    let mut engines = every_engine();
    for (from, to) in [
        ((64, 36), (40, 40)),
        ((30, 90), (201, 77)),
        ((3000, 40), (3, 3)),
        ((2, 2), (500, 300)),
    ] {
        let input = layout(from.0, from.1, Yuv420p);
        let output = layout(to.0, to.1, Yuyv422);
        let mut graph = Graph::new(input);
        let picture = graph.input_picture();
        let product = graph.deliver(&picture, output);
        let plan = Arc::new(graph.finish(&[product]));
        let frame = noise(input, &mut fastrand::Rng::with_seed(8));
        let expected = reference::run(&plan, &frame);
        assert!(
            to == (3, 3) || expected[0][..2] == [16, 128],
            "a corner is black"
        );
        for engine in &mut engines {
            assert!(
                run(engine, &plan, &frame) == expected,
                "{:?}",
                engine.current()
            );
        }
    }
}

#[test]
fn rgb_goes_through_the_opencl_gray_kernel() {
    let input = layout(4096, 256, Rgb24);
    let plan = plan(input, "gray", &[Rgb24]);
    let frame = noise(input, &mut fastrand::Rng::with_seed(2));
    assert!(plan.nodes.iter().any(|node| matches!(node.op, Op::Mix(_))));
    let luma = |rgb: &[u8]| {
        ((299 * u32::from(rgb[0]) + 587 * u32::from(rgb[1]) + 114 * u32::from(rgb[2]) + 500) / 1000)
            as u8
    };
    let expected: Vec<u8> = frame
        .to_vec()
        .chunks(3)
        .flat_map(|rgb| [luma(rgb); 3])
        .collect();
    assert!(run(&mut opencl_engine(), &plan, &frame)[0] == expected);
}

#[test]
fn several_frames_are_in_flight_at_once_and_survive_a_failure() {
    let input = layout(320, 180, Yuv420p);
    let mut random = fastrand::Rng::with_seed(3);
    let plans = [
        plan(input, "blur=2", &[Yuv420p]),
        plan(input, "gray,blur=10", &[Yuv420p]),
        plan(input, "mirror", &[Nv12]),
    ];
    let mut engine = opencl_engine();
    for fail in [false, false, true] {
        let frames = [(); opencl::SLOTS].map(|()| noise(input, &mut random));
        for (plan, frame) in plans.iter().zip(&frames) {
            assert!(engine.has_room());
            engine.submit(plan, &plan.values, frame.clone());
        }
        assert!(!engine.has_room());
        if fail {
            engine.leave_gpu(&Error::new("a test"));
        }
        for (plan, frame) in plans.iter().zip(&frames) {
            assert!(finish(&mut engine) == reference::run(plan, frame));
        }
        assert_eq!(engine.current().0, if fail { "cpu" } else { "opencl" });
    }
}
