//! What the systemd user service lacks: its unit, being enabled, and running.

use std::path::{Path, PathBuf};

use super::Part;
use super::programs::{self, ask, succeeds};
use super::record::{Owner, Record};
use super::step::Step;
use crate::error::{Error, Result};
use crate::user_files;

pub const UNIT: &str = "softlens.service";
const UNIT_TEXT: &str = include_str!("../../config/softlens.service");
const PACKAGED_UNIT: &str = "/usr/lib/systemd/user/softlens.service";
const PACKAGED_PROGRAM: &str = "/usr/bin/softlens";

fn property(name: &str) -> Option<String> {
    ask(&[
        "systemctl",
        "--user",
        "show",
        "--value",
        "--property",
        name,
        UNIT,
    ])
}

pub fn is_enabled() -> bool {
    succeeds(&["systemctl", "--user", "is-enabled", UNIT])
}

/// A service that is between two attempts to start counts too.
pub fn is_active() -> bool {
    property("ActiveState").is_some_and(|state| !matches!(state.as_str(), "inactive" | "failed"))
}

fn own_unit_path() -> Option<PathBuf> {
    Some(user_files::config_home()?.join("systemd/user").join(UNIT))
}

/// systemd reads a unit's file again only when it is told to.
pub fn reload_if_unit(path: &Path) -> Result<()> {
    if own_unit_path().as_deref() != Some(path) {
        return Ok(());
    }
    programs::run(&["systemctl", "--user", "daemon-reload"], None)
}

/// The unit for a program that is not on systemd's own search path.
fn unit_for(program: &Path) -> Result<String> {
    // systemd takes no program whose path has one of these, however it is quoted.
    let is_refused = |letter: char| letter.is_control() || "\"'\\".contains(letter);
    let Some(path) = program.to_str().filter(|path| !path.contains(is_refused)) else {
        return Err(
            Error::new(format!("systemd cannot run {}", program.display()))
                .remedy("move softlens to a path with no quotes or backslashes"),
        );
    };
    let quoted = format!("\"{}\"", path.replace('%', "%%"));
    let unit = UNIT_TEXT.replace("ExecReload=softlens", &format!("ExecReload={quoted}"));
    Ok(unit.replacen("ExecStart=softlens", &format!("ExecStart={quoted}"), 1))
}

/// A unit that the user has written or changed is left alone.
fn unit_step(record: &Record) -> Result<Option<Step>> {
    let program = std::env::current_exe().map_err(|error| Error::io("find this program", error))?;
    let Some(path) = own_unit_path() else {
        return Err(Error::new("there is no folder for the service").remedy("set HOME"));
    };
    let text = unit_for(&program)?;
    let is_needed = if user_files::is_absent(&path) {
        program != Path::new(PACKAGED_PROGRAM) || !Path::new(PACKAGED_UNIT).exists()
    } else {
        record.is_ours(&path) && user_files::read_text(&path)? != text
    };
    Ok(is_needed.then_some(Step::Write {
        path,
        text,
        owner: Owner::User,
        purpose: "the service",
    }))
}

pub fn steps(record: &Record, gains_module: bool) -> Result<Part> {
    let Some(state) = property("ActiveState") else {
        return Err(Error::new("there is no systemd user session to run the service")
            .remedy("run this in your desktop session, or have that start: softlens --daemon -o virtual"));
    };
    let mut steps = Vec::from_iter(unit_step(record)?);
    let needs_restart = gains_module || !steps.is_empty();
    if !is_enabled() {
        steps.push(Step::EnableService);
    }
    if state != "active" {
        steps.push(Step::StartService);
    } else if needs_restart {
        steps.push(Step::RestartService);
    }
    Ok(steps)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_programs_path_stays_one_word() {
        let unit = unit_for(Path::new("/home/a b/100%/softlens")).unwrap();
        assert!(
            unit.contains("\nExecStart=\"/home/a b/100%%/softlens\" --daemon"),
            "{unit}"
        );
        assert!(
            unit.contains("\nExecReload=\"/home/a b/100%%/softlens\" ctl"),
            "{unit}"
        );
        assert!(unit.contains("\nDescription=softlens virtual"), "{unit}");
        assert!(unit_for(Path::new("/a\nExecStartPre=/b")).is_err());
    }
}
