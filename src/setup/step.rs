//! One thing that setup does, or takes back: how it is shown to the user, and how it is done.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::{fmt, fs};

use super::programs::{ask, run, run_as_root, succeeds};
use super::record::{Owner, Record};
use super::service;
use crate::error::{Error, Result};
use crate::model::{self, Store};
use crate::{user_files, v4l2};

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    FetchModels,
    Write {
        path: PathBuf,
        text: String,
        owner: Owner,
        purpose: &'static str,
    },
    Remove {
        path: PathBuf,
        owner: Owner,
    },
    Install(Vec<String>),
    Uninstall(Vec<String>),
    LoadModule,
    UnloadModule,
    EnableService,
    DisableService,
    StartService,
    /// A service finds its virtual cameras only when it starts.
    RestartService,
    StopService,
}

fn privilege(owner: Owner) -> &'static str {
    match owner {
        Owner::User => "",
        Owner::Root => "as root, ",
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::FetchModels => {
                f.write_str("fetch the two models that find people and faces (480 KB)")
            }
            Self::Write {
                path,
                owner,
                purpose,
                ..
            } => write!(
                f,
                "{}write {}, {purpose}",
                privilege(*owner),
                path.display()
            ),
            Self::Remove { path, owner } => {
                write!(f, "{}remove {}", privilege(*owner), path.display())
            }
            Self::Install(packages) => write!(f, "as root, install {}", packages.join(" and ")),
            Self::Uninstall(packages) => write!(f, "as root, uninstall {}", packages.join(" and ")),
            Self::LoadModule => f.write_str(
                "as root, load the kernel module v4l2loopback, which every application can read",
            ),
            Self::UnloadModule => f.write_str("as root, unload the kernel module v4l2loopback"),
            Self::EnableService => f.write_str(
                "have the service start when you log in; the camera is on only while it is used",
            ),
            Self::DisableService => f.write_str("no longer have the service start when you log in"),
            Self::StartService => f.write_str("start the service"),
            Self::RestartService => f.write_str("restart the service"),
            Self::StopService => f.write_str("stop the service"),
        }
    }
}

fn systemctl(verb: &str) -> Result<()> {
    run(
        &["systemctl", "--user", "--quiet", verb, service::UNIT],
        None,
    )
}

fn with_packages<'a>(command: &[&'a str], packages: &'a [String]) -> Vec<&'a str> {
    command
        .iter()
        .copied()
        .chain(packages.iter().map(String::as_str))
        .collect()
}

pub fn is_installed(package: &str) -> bool {
    let status = ask(&[
        "dpkg-query",
        "--show",
        "--showformat=${db:Status-Status}",
        package,
    ]);
    status.is_some_and(|status| !matches!(status.as_str(), "not-installed" | "config-files"))
}

fn fetch_models(record: &mut Record) -> Result<()> {
    let mut missing = model::cache_paths();
    missing.retain(|path| !path.exists());
    let fetched = Store::fetch();
    for path in &missing {
        record.note_file(path, Owner::User);
    }
    fetched.map(drop)
}

fn write(path: &Path, text: &str, owner: Owner) -> Result<()> {
    if owner == Owner::User {
        return user_files::replace(path, text.as_bytes());
    }
    let install = ["install", "-D", "--mode=644", "/dev/stdin"].map(OsStr::new);
    run_as_root(&[&install[..], &[path.as_os_str()]].concat(), Some(text))
}

fn remove(path: &Path, owner: Owner) -> Result<()> {
    if owner == Owner::Root {
        return run_as_root(&["rm".as_ref(), "--".as_ref(), path.as_os_str()], None);
    }
    fs::remove_file(path)
        .map_err(|error| Error::io(format_args!("remove {}", path.display()), error))?;
    if let Some(folder) = path.parent().filter(|folder| folder.ends_with("softlens")) {
        // This fails, as it should, while the folder holds anything else.
        let _ = fs::remove_dir(folder);
    }
    Ok(())
}

fn load_module() -> Result<()> {
    let words = [&["modprobe", "v4l2loopback"][..], &v4l2::MODULE_OPTIONS].concat();
    run_as_root(&words, None).map_err(|error| {
        error.remedy("the module must be built for this kernel; under Secure Boot its key must be enrolled too")
    })?;
    // udev gives the user access to the new device a moment later. A system without udev needs no wait.
    succeeds(&["udevadm", "settle", "--timeout=10"]);
    Ok(())
}

impl Step {
    /// Notes in `record` what has been made or taken back, also if it then fails.
    pub fn run(&self, record: &mut Record) -> Result<()> {
        match self {
            Self::FetchModels => fetch_models(record)?,
            Self::Write {
                path, text, owner, ..
            } => {
                write(path, text, *owner)?;
                record.note_file(path, *owner);
                service::reload_if_unit(path)?;
            }
            Self::Remove { path, owner } => {
                remove(path, *owner)?;
                record.forget_file(path);
                service::reload_if_unit(path)?;
            }
            Self::Install(packages) => {
                let outcome = run_as_root(
                    &with_packages(&["apt-get", "install", "--yes", "--no-remove"], packages),
                    None,
                );
                record.packages.extend(
                    packages
                        .iter()
                        .filter(|package| is_installed(package))
                        .cloned(),
                );
                outcome?;
            }
            Self::Uninstall(packages) => {
                // dpkg refuses to remove what another package has come to need, where apt would remove that too.
                run_as_root(&with_packages(&["dpkg", "--remove"], packages), None)?;
                record.packages.clear();
            }
            Self::LoadModule => {
                load_module()?;
                record.has_loaded_module = true;
            }
            Self::UnloadModule => {
                run_as_root(&["modprobe", "--remove", "v4l2loopback"], None).map_err(|error| {
                    error.remedy("close the programs that use a virtual camera")
                })?;
                record.has_loaded_module = false;
            }
            Self::EnableService => {
                systemctl("enable")?;
                record.has_enabled_service = true;
            }
            Self::DisableService => {
                systemctl("disable")?;
                record.has_enabled_service = false;
            }
            Self::StartService => {
                // A service that fails is started again and again, so it has to be stopped even then.
                record.has_started_service = true;
                systemctl("restart")?;
            }
            Self::RestartService => systemctl("restart")?,
            Self::StopService => {
                systemctl("stop")?;
                record.has_started_service = false;
            }
        }
        Ok(())
    }
}
