//! `softlens setup` and the unit, under a real systemd user session.

use std::time::Duration;

use crate::support::{FACE_MODEL, MODEL, PROJECT};

#[test]
fn a_newcomer_gets_from_the_package_to_a_camera_and_back() {
    let folder = crate::fresh();
    folder
        .shell(&format!(
            "mkdir models && cp {MODEL} {FACE_MODEL} models && cp {PROJECT}/tests/newcomer . && cp {PROJECT}/target/softlens_*.deb softlens.deb"
        ))
        .ok();
    let session = folder.start_shell(&format!("{PROJECT}/tests/with-desktop ./newcomer"));
    session.wait_up_to(Duration::from_secs(900)).ok();
}
