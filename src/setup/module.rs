//! What the v4l2loopback module lacks: its package, being loaded, and being loaded at each boot.

use std::fs;
use std::path::Path;

use log::info;

use super::Part;
use super::programs::{ask, can_be_root};
use super::record::Owner;
use super::step::{Step, is_installed};
use crate::{user_files, v4l2};

const PACKAGE: &str = "v4l2loopback-dkms";

/// A file that makes the module last, unless the system has a line of the same kind.
struct BootFile {
    folder: &'static str,
    text: &'static str,
    /// The first words of such a line.
    words: &'static [&'static str],
    purpose: &'static str,
}

const BOOT_FILES: [BootFile; 2] = [
    BootFile {
        folder: "modprobe.d",
        text: include_str!("../../config/modprobe.d/softlens.conf"),
        words: &["options", "v4l2loopback"],
        purpose: "which names the virtual camera",
    },
    BootFile {
        folder: "modules-load.d",
        text: include_str!("../../config/modules-load.d/softlens.conf"),
        words: &["v4l2loopback"],
        purpose: "which loads the module at each boot",
    },
];

impl BootFile {
    fn is_covered(&self) -> bool {
        let folders = ["/etc", "/usr/lib"].map(|root| Path::new(root).join(self.folder));
        let files = folders
            .iter()
            .flat_map(fs::read_dir)
            .flatten()
            .flatten()
            .map(|entry| entry.path());
        let has_line = |text: String| {
            text.lines()
                .any(|line| Vec::from_iter(line.split_whitespace()).starts_with(self.words))
        };
        files
            .filter(|path| path.extension().is_some_and(|end| end == "conf"))
            .flat_map(fs::read_to_string)
            .any(has_line)
    }

    fn step(&self) -> Option<Step> {
        let path = Path::new("/etc").join(self.folder).join("softlens.conf");
        (user_files::is_absent(&path) && !self.is_covered()).then(|| Step::Write {
            path,
            text: self.text.into(),
            owner: Owner::Root,
            purpose: self.purpose,
        })
    }
}

fn is_offered(package: &str) -> bool {
    ask(&["apt-cache", "show", "--no-all-versions", package]).is_some_and(|about| !about.is_empty())
}

/// The packages from which the module is built for the running kernel. `None` if apt cannot give them.
fn lacking_packages() -> Option<Vec<String>> {
    let release = ask(&["uname", "-r"])?;
    let mut packages = vec![PACKAGE.to_owned()];
    if !Path::new("/lib/modules")
        .join(&release)
        .join("build")
        .exists()
    {
        packages.push(format!("linux-headers-{release}"));
    }
    packages.retain(|package| !is_installed(package));
    (!packages.is_empty() && packages.iter().all(|package| is_offered(package))).then_some(packages)
}

/// There are none if all is there, or if the module cannot be had.
pub fn steps() -> Part {
    let mut steps = Part::new();
    if !v4l2::is_module_loaded() {
        if !v4l2::is_module_installed() {
            let Some(packages) = lacking_packages() else {
                info!(
                    "the kernel module v4l2loopback cannot be had for this kernel through apt, so it is left out"
                );
                return Part::new();
            };
            steps.push(Step::Install(packages));
        }
        steps.push(Step::LoadModule);
    }
    steps.extend(BOOT_FILES.iter().filter_map(BootFile::step));
    if !steps.is_empty() && !can_be_root() {
        info!("there is no sudo, so the kernel module v4l2loopback is left as it is");
        return Part::new();
    }
    steps
}
