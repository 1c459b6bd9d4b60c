//! Recovery, on a mock camera whose clock moves only when it is waited for.

use std::cell::{Cell, RefCell};
use std::io;
use std::rc::Rc;

use super::*;
use crate::frame::{Encoding, Frame};
use crate::source::camera::modes::tests::modes;
use crate::source::packet::Packets;
use crate::source::{Payload, jpeg};

const OFFERED: &str =
    "yuyv 1280x720 10, yuyv 640x480 30, yuyv 320x240 30, mjpg 1280x720 30, mjpg 640x480 30";

/// What the camera does when it is asked for a frame.
enum Sends {
    Nothing,
    Good,
    /// A JPEG frame whose headers parse, and whose data does not decode.
    Undecodable,
    Error(i32),
}

struct Mock {
    now: Cell<Instant>,
    /// The system's error on starting in a mode.
    refusal: Box<dyn Fn(Mode) -> Option<i32>>,
    /// By the mode, and the time since the camera was switched on.
    sends: Box<dyn Fn(Mode, Duration) -> Sends>,
    /// Every mode that it was asked to start in.
    attempts: RefCell<Vec<String>>,
}

fn mock(
    refusal: impl Fn(Mode) -> Option<i32> + 'static,
    sends: impl Fn(Mode, Duration) -> Sends + 'static,
) -> Rc<Mock> {
    Rc::new(Mock {
        now: Cell::new(Instant::now()),
        refusal: Box::new(refusal),
        sends: Box::new(sends),
        attempts: RefCell::default(),
    })
}

fn failure(code: i32) -> Failure {
    crate::v4l2::failure::of(
        "/dev/video99".as_ref(),
        "start",
        io::Error::from_raw_os_error(code),
    )
}

impl Hardware for Rc<Mock> {
    fn find(&mut self) -> Result<Found, Failure> {
        Ok(Found {
            path: "/dev/video99".into(),
            name: "mock".into(),
            modes: modes(OFFERED),
        })
    }

    fn start(&mut self, _: &Found, mode: Mode) -> Result<Box<dyn Session>, Failure> {
        self.attempts
            .borrow_mut()
            .push(format!("{} {}", mode.size, mode.encoding));
        if let Some(code) = (self.refusal)(mode) {
            return Err(failure(code));
        }
        let stream = Stream::new(mode.to_string(), None, Some(mode.rate));
        Ok(Box::new(MockSession {
            mock: self.clone(),
            mode,
            started_at: self.now(),
            stream,
        }))
    }

    fn now(&self) -> Instant {
        self.now.get()
    }

    fn sleep(&self, duration: Duration) {
        self.now.set(self.now() + duration);
    }
}

struct MockSession {
    mock: Rc<Mock>,
    mode: Mode,
    started_at: Instant,
    stream: Stream,
}

/// A gray JPEG picture of one block. Its only code for a coefficient is a zero bit, so a block is two of them.
fn jpeg_frame(data: &[u8]) -> Next {
    let segment = |marker: u8, content: &[u8]| {
        [&[0xff, marker, 0, content.len() as u8 + 2], content].concat()
    };
    let one_code = |table: u8| [&[table, 1][..], &[0; 15], &[0]].concat();
    let bytes = [
        &[0xff, 0xd8][..],
        &segment(0xdb, &[&[0][..], &[1; 64]].concat()),
        &segment(0xc0, &[8, 0, 8, 0, 8, 1, 1, 0x11, 0]),
        &segment(0xc4, &one_code(0x00)),
        &segment(0xc4, &one_code(0x10)),
        &segment(0xda, &[1, 1, 0, 0, 63, 0]),
        data,
        &[0xff, 0xd9],
    ];
    let next = jpeg::wrap(&bytes.concat(), &Packets::new(), &Wanted::default());
    assert!(matches!(next, Next::Frame(_)), "the headers parse");
    next
}

impl Session for MockSession {
    fn stream(&self) -> &Stream {
        &self.stream
    }

    fn next(&mut self, _: &Pool) -> Result<Next, Failure> {
        self.mock.sleep(FRAME_TIMEOUT);
        Ok(
            match (
                (self.mock.sends)(self.mode, self.mock.now() - self.started_at),
                self.mode.encoding,
            ) {
                (Sends::Nothing, _) => Next::Waiting,
                (Sends::Good, Encoding::Raw(format)) => {
                    Payload::Raw(Frame::new(Layout::untagged(self.mode.size, format))).into()
                }
                (Sends::Good, Encoding::Mjpeg) => jpeg_frame(&[0b0011_1111]),
                (Sends::Undecodable, _) => jpeg_frame(&[0b1110_1110; 8]),
                (Sends::Error(code), _) => return Err(failure(code)),
            },
        )
    }
}

/// What the outputs are given within so many seconds, without the repeats.
fn watch(steady: &mut Steady<Rc<Mock>>, seconds: u64) -> Vec<&'static str> {
    let pool = Pool::new(&Memory::default());
    let end = steady.hardware.now() + Duration::from_secs(seconds);
    let mut seen = Vec::new();
    while steady.hardware.now() < end {
        match steady.next(&pool).unwrap() {
            Next::Frame(_) => seen.push("picture"),
            Next::Absent(_) => seen.push("placeholder"),
            Next::Damaged(_) => seen.push("damage"),
            Next::Waiting | Next::End => {}
        }
    }
    seen.dedup();
    seen
}

fn open(camera: &Rc<Mock>) -> Steady<Rc<Mock>> {
    Steady::open(camera.clone(), &Wanted::default()).unwrap()
}

fn is_compressed(mode: Mode) -> bool {
    mode.encoding == Encoding::Mjpeg
}

#[test]
fn without_bandwidth_a_compressed_mode_of_the_same_size_is_taken() {
    let camera = mock(
        |mode| (!is_compressed(mode)).then_some(libc::ENOSPC),
        |_, _| Sends::Good,
    );
    let wanted = Wanted {
        size: "640x480".parse().ok(),
        ..Wanted::default()
    };
    let mut steady = Steady::open(camera.clone(), &wanted).unwrap();
    assert_eq!(watch(&mut steady, 1), ["picture"]);
    assert_eq!(
        *camera.attempts.borrow(),
        ["640x480 yuyv422", "640x480 mjpeg"]
    );
}

#[test]
fn without_bandwidth_smaller_modes_are_taken_until_there_is_room_again() {
    let max_width = Rc::new(Cell::new(320));
    let limit = max_width.clone();
    let camera = mock(
        move |mode| (mode.size.width > limit.get()).then_some(libc::ENOSPC),
        |_, _| Sends::Good,
    );
    let mut steady = open(&camera);
    assert_eq!(watch(&mut steady, 1), ["picture"]);
    assert_eq!(
        camera.attempts.take(),
        [
            "1280x720 mjpeg",
            "640x480 yuyv422",
            "640x480 mjpeg",
            "320x240 yuyv422"
        ]
    );

    max_width.set(1280);
    steady.rest();
    assert_eq!(watch(&mut steady, 1), ["picture"]);
    assert_eq!(camera.attempts.take(), ["1280x720 mjpeg"]);
}

#[test]
fn bandwidth_may_run_out_only_at_the_first_frame() {
    let camera = mock(
        |_| None,
        |mode, _| {
            if is_compressed(mode) {
                Sends::Error(libc::ENOSPC)
            } else {
                Sends::Good
            }
        },
    );
    assert_eq!(watch(&mut open(&camera), 3), ["placeholder", "picture"]);
    assert_eq!(
        *camera.attempts.borrow(),
        ["1280x720 mjpeg", "640x480 yuyv422"]
    );
}

#[test]
fn with_no_bandwidth_for_any_mode_the_cause_is_named_and_a_service_waits() {
    let is_full = Rc::new(Cell::new(true));
    let bus_is_full = is_full.clone();
    let camera = mock(
        move |_| bus_is_full.get().then_some(libc::ENOSPC),
        |_, _| Sends::Good,
    );
    let said = Steady::open(camera.clone(), &Wanted::default())
        .err()
        .unwrap()
        .to_string();
    assert!(
        said.contains("USB bandwidth") && !said.contains("space"),
        "{said}"
    );

    let mut service = Steady::open(
        camera,
        &Wanted {
            patient: true,
            ..Wanted::default()
        },
    )
    .unwrap();
    assert_eq!(watch(&mut service, 3), ["placeholder"]);
    is_full.set(false);
    assert_eq!(watch(&mut service, 3).last(), Some(&"picture"));
    assert_eq!(service.stream().description, "1280x720 mjpeg at 30 fps");
}

#[test]
fn the_wait_for_a_first_frame_grows_and_is_remembered() {
    for (delay_seconds, attempts) in [(7, 2), (18, 3), (70, 5)] {
        let delay = Duration::from_secs(delay_seconds);
        let camera = mock(
            |_| None,
            move |_, on_for| {
                if on_for < delay {
                    Sends::Nothing
                } else {
                    Sends::Good
                }
            },
        );
        let mut steady = open(&camera);
        assert_eq!(
            watch(&mut steady, 3 * delay_seconds),
            ["placeholder", "picture"]
        );
        assert_eq!(camera.attempts.take(), vec!["1280x720 mjpeg"; attempts]);

        steady.rest();
        assert_eq!(
            watch(&mut steady, delay_seconds + 1),
            ["placeholder", "picture"]
        );
        assert_eq!(camera.attempts.take().len(), 1);
    }
}

#[test]
fn frames_that_never_decode_give_the_placeholder_and_then_another_format() {
    let camera = mock(
        |_| None,
        |mode, _| {
            if is_compressed(mode) {
                Sends::Undecodable
            } else {
                Sends::Good
            }
        },
    );
    let mut steady = open(&camera);
    assert_eq!(watch(&mut steady, 10), ["placeholder", "picture"]);
    assert_eq!(
        camera.attempts.take(),
        ["1280x720 mjpeg", "640x480 yuyv422"]
    );

    steady.rest();
    assert_eq!(watch(&mut steady, 1), ["picture"]);
    assert_eq!(camera.attempts.take(), ["640x480 yuyv422"]);
}

#[test]
fn a_format_that_the_user_named_is_kept() {
    let camera = mock(|_| None, |_, _| Sends::Undecodable);
    let wanted = Wanted {
        encoding: Some(Encoding::Mjpeg),
        ..Wanted::default()
    };
    assert_eq!(
        watch(&mut Steady::open(camera.clone(), &wanted).unwrap(), 12),
        ["damage", "placeholder"]
    );
    assert_eq!(camera.attempts.take(), ["1280x720 mjpeg"; 3]);
}

#[test]
fn frames_that_stop_decoding_are_noticed_and_the_same_mode_is_tried_again() {
    let camera = mock(
        |_| None,
        |_, on_for| {
            if on_for.as_secs() < 1 {
                Sends::Good
            } else {
                Sends::Undecodable
            }
        },
    );
    assert_eq!(
        watch(&mut open(&camera), 10),
        ["picture", "damage", "placeholder", "picture"]
    );
    assert_eq!(camera.attempts.take(), ["1280x720 mjpeg"; 2]);
}

#[test]
fn damage_while_a_camera_warms_up_is_not_held_against_the_format() {
    let camera = mock(
        |_| None,
        |_, on_for| {
            if on_for.as_secs() < 2 {
                Sends::Undecodable
            } else {
                Sends::Good
            }
        },
    );
    assert_eq!(watch(&mut open(&camera), 10), ["picture"]);
    assert_eq!(camera.attempts.take(), ["1280x720 mjpeg"]);
}

#[test]
fn a_trial_tells_a_busy_or_slow_camera_from_a_faulty_one() {
    let try_out = |camera| Steady::try_out(camera, &Wanted::default());
    assert!(matches!(
        try_out(mock(|_| Some(libc::EBUSY), |_, _| Sends::Good)),
        Ok(Trial::InUse(_))
    ));
    let slow = mock(
        |_| None,
        |_, on_for| {
            if on_for.as_secs() < 8 {
                Sends::Nothing
            } else {
                Sends::Good
            }
        },
    );
    assert!(matches!(try_out(slow), Ok(Trial::Works(_))));
    let silent = try_out(mock(|_| None, |_, _| Sends::Nothing)).unwrap_err();
    assert!(silent.to_string().contains("privacy switch"), "{silent}");
}
