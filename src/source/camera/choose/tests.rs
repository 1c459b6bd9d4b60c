//! The choice of a camera on described laptops and boards.

use std::io;

use super::*;
use crate::source::camera::described::Identity;
use crate::source::camera::modes::tests::modes;
use crate::v4l2::{NodeDescription, NodeDetails, Sysfs, failure};

const CAPTURE: u32 = 0x1;
const OUTPUT: u32 = 0x2;
const CAPTURE_MPLANE: u32 = 0x1000;
const M2M_MPLANE: u32 = 0x4000;
const METADATA: u32 = 0x80_0000;
const IO_MC: u32 = 0x2000_0000;

const WEBCAM_MODES: &str = "mjpg 1280x720 30, mjpg 640x480 30, yuyv 1280x720 10, yuyv 640x480 30";
const ANY_SIZE: &str = "yuyv 1280x720 30, nv12 1280x720 30";

fn node(driver: &str, name: &str, bus: &str, capabilities: u32, offered: &str) -> NodeDescription {
    let details = NodeDetails {
        identity: Identity {
            name: name.into(),
            bus: bus.into(),
        },
        driver: driver.into(),
        capabilities,
        is_capture_card: false,
        modes: modes(offered),
    };
    let sysfs = Sysfs {
        name: name.into(),
        driver: driver.into(),
        is_loopback: driver == "v4l2 loopback",
    };
    NodeDescription {
        path: PathBuf::new(),
        sysfs,
        details: Ok(details),
    }
}

/// A UVC camera has a node for its metadata too.
fn usb(name: &str, port: u32, offered: &str) -> Vec<NodeDescription> {
    let bus = format!("usb-0000:00:14.0-{port}");
    vec![
        node("uvcvideo", name, &bus, CAPTURE, offered),
        node("uvcvideo", name, &bus, METADATA, ""),
    ]
}

fn webcam() -> Vec<NodeDescription> {
    usb("HD Pro Webcam C920", 1, WEBCAM_MODES)
}

fn infrared() -> Vec<NodeDescription> {
    usb(
        "Integrated IR Camera: Integrate",
        5,
        "yuyv 340x340 30, yuyv 640x480 30",
    )
}

fn platform(driver: &str, capabilities: &[u32]) -> Vec<NodeDescription> {
    let bus = format!("platform:{driver}");
    capabilities
        .iter()
        .map(|&capabilities| node(driver, driver, &bus, capabilities, ANY_SIZE))
        .collect()
}

fn ipu6() -> Vec<NodeDescription> {
    let raw_node = |index| {
        let name = format!("Intel IPU6 ISYS Capture {index}");
        let sysfs = Sysfs {
            name,
            driver: "intel-ipu6".into(),
            is_loopback: false,
        };
        NodeDescription {
            sysfs,
            ..node(
                "isys",
                "ipu6",
                "PCI:0000:00:05.0",
                CAPTURE | METADATA | IO_MC,
                ANY_SIZE,
            )
        }
    };
    (0..32).map(raw_node).collect()
}

/// These nodes are there on every Raspberry Pi 4, with or without a camera.
fn pi_converters() -> Vec<NodeDescription> {
    let codec = platform("bcm2835-codec", &[M2M_MPLANE; 3]);
    let isp = platform("bcm2835-isp", &[OUTPUT, CAPTURE, CAPTURE, METADATA]);
    [codec, isp].concat()
}

fn capture_card(driver: &str, capabilities: u32) -> Vec<NodeDescription> {
    let mut card = node(
        driver,
        driver,
        "PCI:0000:05:06.0",
        capabilities,
        "yuyv 720x576 25",
    );
    card.details.as_mut().unwrap().is_capture_card = true;
    vec![card]
}

fn loopback(name: &str, capabilities: u32) -> Vec<NodeDescription> {
    vec![node(
        "v4l2 loopback",
        name,
        "platform:v4l2loopback-000",
        capabilities,
        "yuyv 1280x720 30",
    )]
}

fn locked(mut devices: Vec<NodeDescription>) -> Vec<NodeDescription> {
    for device in &mut devices {
        device.details = Err(failure::of_opening(
            &device.path,
            io::ErrorKind::PermissionDenied.into(),
        ));
    }
    devices
}

/// Numbers the nodes from zero.
fn machine(parts: &[Vec<NodeDescription>]) -> Vec<Device> {
    let mut devices = parts.concat();
    for (number, device) in devices.iter_mut().enumerate() {
        device.path = format!("/dev/video{number}").into();
    }
    devices
        .into_iter()
        .map(NodeDescription::into_device)
        .collect()
}

/// The node's path, or the error.
fn text(outcome: Result<&Device, Failure>) -> String {
    outcome.map_or_else(
        |failure| failure.error.to_string(),
        |device| device.path.display().to_string(),
    )
}

#[test]
fn the_best_camera_of_each_machine_is_taken() {
    let two_sensors = |first_name, second_name, first_modes| {
        vec![
            usb(first_name, 8, first_modes),
            usb(second_name, 8, WEBCAM_MODES),
        ]
    };
    let lenovo = (
        "Integrated Camera: Integrated I",
        "Integrated Camera: Integrated C",
    );
    let dell = "Integrated_Webcam_HD: Integrate";
    let vga = "yuyv 640x480 30";
    let machines = [
        ("IPU6", vec![ipu6(), webcam()], 32),
        ("locked IPU6", vec![locked(ipu6()), webcam()], 32),
        (
            "IPU3",
            vec![platform("ipu3-cio2", &[CAPTURE_MPLANE; 4]), webcam()],
            4,
        ),
        (
            "an unknown raw driver",
            vec![platform("new-csi", &[CAPTURE | IO_MC]), webcam()],
            1,
        ),
        (
            "a locked camera first",
            vec![locked(usb("Other", 2, WEBCAM_MODES)), webcam()],
            2,
        ),
        (
            "a locked camera and a gray one",
            vec![locked(webcam()), usb("Mono", 2, "grey 640x480 30")],
            2,
        ),
        ("infrared first", vec![infrared(), webcam()], 2),
        (
            "infrared and a small camera",
            vec![infrared(), usb("Mirror Cam", 2, vga)],
            2,
        ),
        ("infrared alone", vec![infrared()], 0),
        (
            "infrared and a gray camera",
            vec![infrared(), usb("Mono", 2, "grey 1280x800 30")],
            2,
        ),
        (
            "unnamed square infrared",
            vec![usb("USB Camera", 5, "yuyv 400x400 30"), webcam()],
            2,
        ),
        (
            "a cut-off name",
            vec![usb(lenovo.0, 5, "mjpg 640x360 30"), usb(lenovo.1, 6, vga)],
            2,
        ),
        (
            "a gray sensor",
            two_sensors(lenovo.0, lenovo.1, "grey 640x360 15"),
            2,
        ),
        ("one name for both sensors", two_sensors(dell, dell, vga), 2),
        (
            "a colour camera with IR in its name",
            vec![usb("IR-CUT Camera", 2, WEBCAM_MODES), webcam()],
            0,
        ),
        (
            "a depth camera",
            two_sensors("Depth", "Depth", "grey 1280x720 30, uyvy 1280x720 30"),
            2,
        ),
        (
            "a USB camera named like a driver",
            vec![usb("UniCam HD", 2, WEBCAM_MODES)],
            0,
        ),
        (
            "two colour cameras",
            vec![usb("Old Cam", 2, vga), webcam()],
            0,
        ),
        (
            "no readable format first",
            vec![usb("H264 Cam", 2, ""), webcam()],
            2,
        ),
        (
            "Pi 4",
            vec![
                platform("unicam", &[CAPTURE, METADATA]),
                pi_converters(),
                webcam(),
            ],
            9,
        ),
        (
            "Pi 4, old firmware stack",
            vec![pi_converters(), platform("bm2835 mmal", &[CAPTURE])],
            7,
        ),
        (
            "Pi 4, HDMI bridge",
            vec![pi_converters(), capture_card("unicam", CAPTURE)],
            7,
        ),
        (
            "Pi 5",
            vec![
                platform("rp1-cfe", &[CAPTURE | IO_MC; 8]),
                platform("pispbe", &[CAPTURE_MPLANE; 2]),
                webcam(),
            ],
            10,
        ),
        (
            "RK3399",
            vec![
                platform("rkisp1", &[CAPTURE_MPLANE | IO_MC; 2]),
                platform("rkvdec", &[M2M_MPLANE]),
                webcam(),
            ],
            3,
        ),
        (
            "RK3588, vendor's kernel",
            vec![
                platform("rkcif", &[CAPTURE_MPLANE; 11]),
                platform("rkisp_v6", &[CAPTURE_MPLANE; 7]),
                webcam(),
            ],
            18,
        ),
        (
            "a multi-planar camera",
            vec![platform("vivid", &[CAPTURE_MPLANE])],
            0,
        ),
        (
            "an old converter",
            vec![platform("old-m2m", &[CAPTURE | OUTPUT]), webcam()],
            1,
        ),
        (
            "a virtual camera first",
            vec![loopback("OBS", CAPTURE), webcam()],
            1,
        ),
        (
            "a card and a camera",
            vec![capture_card("bttv", CAPTURE), webcam()],
            1,
        ),
        (
            "infrared and a card",
            vec![infrared(), capture_card("rk_hdmirx", CAPTURE_MPLANE)],
            2,
        ),
    ];
    for (what, parts, number) in machines {
        let devices = machine(&parts);
        assert_eq!(
            text(choose(&Selector::First, &devices)),
            format!("/dev/video{number}"),
            "{what}"
        );
        assert!(has_camera(&devices), "{what}");
    }
}

#[test]
fn with_no_working_camera_the_advice_fits_the_machine() {
    let machines = [
        ("nothing", vec![], "plug one in", false),
        ("IPU6", vec![ipu6()], "PipeWire", false),
        ("locked IPU6", vec![locked(ipu6())], "PipeWire", false),
        (
            "locked IPU6 and a locked camera",
            vec![locked(ipu6()), locked(webcam())],
            "video group",
            true,
        ),
        ("a bare Pi", vec![pi_converters()], "plug one in", false),
        (
            "a bare, locked Pi",
            vec![locked(pi_converters())],
            "plug one in",
            false,
        ),
        (
            "a Pi with a sensor",
            vec![platform("unicam", &[CAPTURE | IO_MC]), pi_converters()],
            "libcamera",
            false,
        ),
        (
            "virtual cameras",
            vec![loopback("OBS", CAPTURE), locked(loopback("x", OUTPUT))],
            "plug one in",
            false,
        ),
        (
            "no readable format",
            vec![usb("H264 Cam", 2, "")],
            "any format that softlens reads",
            true,
        ),
    ];
    for (what, parts, advice, may_have_camera) in machines {
        let devices = machine(&parts);
        let said = text(choose(&Selector::First, &devices));
        assert!(said.contains(advice), "{what}: {said}");
        assert_eq!(
            said.contains("video group"),
            advice == "video group",
            "{what}: {said}"
        );
        assert_eq!(has_camera(&devices), may_have_camera, "{what}");
    }
}

#[test]
fn a_name_means_the_best_node_that_has_it() {
    let devices = machine(&[
        infrared(),
        usb("Integrated Camera: Integrated C", 8, WEBCAM_MODES),
        loopback("Integrated relay", CAPTURE),
        loopback("softlens", OUTPUT),
        locked(webcam()),
        locked(ipu6()),
    ]);
    for (name, expected) in [
        ("integrated", "/dev/video2"),
        ("integrated camera: integrated camera", "/dev/video2"),
        ("ir camera", "/dev/video0"),
        ("relay", "/dev/video4"),
        ("softlens", "no program is writing to"),
        ("c920", "video group"),
        ("ipu6", "PipeWire"),
        ("brio", "no camera is named 'brio'"),
    ] {
        let said = text(choose(&Selector::Name(name.into()), &devices));
        assert!(said.contains(expected), "{name}: {said}");
    }
}

#[test]
fn a_path_means_that_node_if_it_can_be_read_at_all() {
    for (named, expected) in [
        (infrared(), "/dev/video0"),
        (ipu6(), "/dev/video0"),
        (locked(ipu6()), "PipeWire"),
        (
            platform("bcm2835-isp", &[CAPTURE]),
            "does not capture video",
        ),
    ] {
        let said = text(choose(
            &Selector::Path("/dev/video0".into()),
            &machine(&[named, webcam()]),
        ));
        assert!(said.contains(expected), "{said}");
    }
}

#[test]
fn after_a_replug_only_the_same_camera_is_taken() {
    let colour = |port| usb("Cam", port, WEBCAM_MODES);
    let sensor = |port| usb("Cam", port, "yuyv 640x480 30");
    let twin = || colour(2);
    let before = machine(&[sensor(1), colour(1), twin()]);
    let known = Known::of(choose(&Selector::First, &before).unwrap(), &before).unwrap();
    for (what, parts, expected) in [
        (
            "back under a new number",
            vec![twin(), sensor(1), colour(1)],
            "/dev/video4",
        ),
        (
            "in another socket",
            vec![twin(), sensor(3), colour(3)],
            "/dev/video4",
        ),
        (
            "a new twin beside it",
            vec![colour(3), colour(1)],
            "/dev/video2",
        ),
        ("only its twin", vec![twin(), webcam()], "Cam is not there"),
        (
            "only its infrared sensor so far",
            vec![sensor(1)],
            "Cam is not there",
        ),
        (
            "only its infrared sensor, elsewhere",
            vec![sensor(3)],
            "Cam is not there",
        ),
        ("back but locked", vec![locked(colour(1))], "video group"),
    ] {
        let said = text(known.find(&machine(&parts)));
        assert!(said.contains(expected), "{what}: {said}");
    }
}
