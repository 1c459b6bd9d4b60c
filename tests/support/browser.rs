//! Debian's browsers, headless, as applications that pick the camera "softlens".

use std::time::{Duration, Instant};

use super::{Folder, Running};

/// Logs the cameras, then the colour of each frame at two places near the bottom left.
const PAGE: &str = r#"<video id=view muted></video><script>
(async () => {
  // Firefox names the cameras only while one is open.
  const any = await navigator.mediaDevices.getUserMedia({video: true});
  const cameras = (await navigator.mediaDevices.enumerateDevices()).filter(device => device.kind == "videoinput");
  console.log("cameras: " + cameras.map(camera => camera.label));
  const deviceId = {exact: cameras.find(camera => camera.label == "softlens").deviceId};
  // Firefox may abort if a PipeWire camera is closed just as it starts.
  const isOurs = any.getVideoTracks()[0].label == "softlens";
  if (!isOurs) any.getTracks().forEach(track => track.stop());
  view.srcObject = isOurs ? any : await navigator.mediaDevices.getUserMedia({video: {deviceId}});
  await view.play();
  const canvas = new OffscreenCanvas(320, 180).getContext("2d");
  const report = () => {
    canvas.drawImage(view, 0, 0, 320, 180);
    console.log("pixels: " + [20, 60].map(x => canvas.getImageData(x, 170, 1, 1).data.slice(0, 3)) + ";");
    view.requestVideoFrameCallback(report);
  };
  view.requestVideoFrameCallback(report);
})().catch(error => console.log("page failed: " + error));
</script>"#;

/// They grant the camera, print the page's log, and keep Firefox off the network.
const FIREFOX_PREFERENCES: [(&str, bool); 9] = [
    ("media.navigator.permission.disabled", true),
    ("devtools.console.stdout.content", true),
    ("network.dns.disabled", true),
    ("network.captive-portal-service.enabled", false),
    ("network.connectivity-service.enabled", false),
    ("datareporting.policy.dataSubmissionEnabled", false),
    ("browser.preonboarding.enabled", false),
    ("browser.newtabpage.enabled", false),
    ("dom.ipc.processPrelaunch.enabled", false),
];
/// A browser takes minutes to start under emulation.
const PATIENCE: Duration = Duration::from_secs(900);
const WANTED_FRAMES: usize = 5;

#[derive(Clone, Copy, PartialEq)]
pub enum Route {
    Loopback,
    PipeWire,
}

const ENVIRONMENT: &str = "HOME=$PWD DBUS_SESSION_BUS_ADDRESS=unix:path=$PWD/bus";

pub fn chromium(folder: &Folder, route: Route) -> Running {
    folder.write("page.html", PAGE);
    let mut flags = Vec::new();
    if rustix::process::geteuid().is_root() {
        // It does not start as root otherwise.
        flags.push("--no-sandbox");
    }
    if route == Route::PipeWire {
        flags.push("--enable-features=WebRtcPipeWireCamera");
    }
    folder.start_shell(&format!(
        "{ENVIRONMENT} exec chromium {} --headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
         --disable-component-update --disable-sync --user-data-dir=profile --enable-logging=stderr --remote-debugging-port=0 \
         --use-fake-ui-for-media-stream file://$PWD/page.html",
        flags.join(" ")
    ))
}

pub fn firefox(folder: &Folder, route: Route) -> Running {
    folder.write("page.html", PAGE);
    let camera = (
        "media.webrtc.camera.allow-pipewire",
        route == Route::PipeWire,
    );
    let line = |(name, value): &(&str, bool)| format!("user_pref(\"{name}\", {value});\n");
    folder.write(
        "profile/user.js",
        FIREFOX_PREFERENCES
            .iter()
            .chain([&camera])
            .map(line)
            .collect::<String>(),
    );
    folder.start_shell(&format!("{ENVIRONMENT} exec firefox-esr --headless --no-remote --profile profile file://$PWD/page.html >&2"))
}

/// Waits until the page has got frames with these gray levels at its two places.
#[track_caller]
pub fn wait_to_see(browser: &mut Running, levels: [u8; 2]) {
    let expected = levels.map(|level| [level; 3]).concat();
    let is_right = |line: &&str| {
        let seen = line
            .split(';')
            .next()
            .unwrap()
            .split(',')
            .flat_map(str::parse::<u8>);
        seen.zip(&expected)
            .filter(|(seen, level)| seen.abs_diff(**level) <= 3)
            .count()
            == expected.len()
    };
    let start = Instant::now();
    while browser
        .said()
        .split("pixels: ")
        .skip(1)
        .filter(is_right)
        .count()
        < WANTED_FRAMES
    {
        assert!(!browser.said().contains("page failed: ") && start.elapsed() < PATIENCE);
        assert!(
            browser.child.try_wait().unwrap().is_none(),
            "the browser has ended"
        );
        std::thread::sleep(Duration::from_millis(500));
    }
}
