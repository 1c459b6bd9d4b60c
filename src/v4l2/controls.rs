//! A node's controls. Any open file may read and set them, also while another one streams.

use std::io;

use v4l::v4l_sys::*;
use v4l::v4l2::vidioc::*;

use super::Node;
use super::ioctl::{Plain, ioctl};
use super::node::text_before_nul;
use crate::source::camera::described::{Control, ControlKind, Failure, MenuEntry, control_name};

const INTEGER: u32 = v4l2_ctrl_type_V4L2_CTRL_TYPE_INTEGER;
const BOOLEAN: u32 = v4l2_ctrl_type_V4L2_CTRL_TYPE_BOOLEAN;
const MENU: u32 = v4l2_ctrl_type_V4L2_CTRL_TYPE_MENU;
const INTEGER_MENU: u32 = v4l2_ctrl_type_V4L2_CTRL_TYPE_INTEGER_MENU;
const BUTTON: u32 = v4l2_ctrl_type_V4L2_CTRL_TYPE_BUTTON;

/// Within their classes, the standard controls lie this close to the first, and drivers' own ones further on.
const STANDARD_IDS: u32 = 0x100;

fn is_standard(id: u32) -> bool {
    let is_sound = (V4L2_CID_AUDIO_VOLUME..=V4L2_CID_AUDIO_LOUDNESS).contains(&id);
    let is_near = |base: u32| (base..base + STANDARD_IDS).contains(&id);
    (is_near(V4L2_CID_BASE) && !is_sound) || is_near(V4L2_CID_CAMERA_CLASS_BASE)
}

impl Node {
    /// Those that hold one 32-bit number, and buttons, in the driver's order.
    pub fn controls(&self) -> Vec<Control> {
        let mut controls = Vec::new();
        let mut last_id = 0;
        loop {
            let query = v4l2_queryctrl {
                id: last_id | V4L2_CTRL_FLAG_NEXT_CTRL,
                ..Plain::zeroed()
            };
            // SAFETY: QUERYCTRL takes this struct, which has no pointer.
            match unsafe { ioctl(&self.file, VIDIOC_QUERYCTRL, query) } {
                Ok(answer) if answer.id > last_id => {
                    last_id = answer.id;
                    controls.extend(self.describe_control(&answer));
                }
                _ => return controls,
            }
        }
    }

    fn describe_control(&self, about: &v4l2_queryctrl) -> Option<Control> {
        let has = |flag: u32| about.flags & flag != 0;
        let kind = match about.type_ {
            _ if has(V4L2_CTRL_FLAG_DISABLED) => return None,
            INTEGER => ControlKind::Number {
                least: about.minimum.into(),
                most: about.maximum.into(),
                step: about.step.unsigned_abs().into(),
            },
            BOOLEAN => ControlKind::Switch,
            MENU | INTEGER_MENU => {
                // The driver may skip entries between the first and the last.
                let entries = (about.minimum..=about.maximum)
                    .filter_map(|index| self.menu_entry(about, index));
                ControlKind::Menu {
                    entries: entries.collect(),
                }
            }
            BUTTON => ControlKind::Button,
            _ => return None,
        };
        let is_readable = kind != ControlKind::Button && !has(V4L2_CTRL_FLAG_WRITE_ONLY);
        let title = text_before_nul(&about.name);
        Some(Control {
            id: about.id,
            name: control_name(&title),
            title,
            kind,
            value: is_readable.then(|| self.control_value(about.id)).flatten(),
            default: about.default_value.into(),
            inactive: has(V4L2_CTRL_FLAG_INACTIVE),
            read_only: has(V4L2_CTRL_FLAG_READ_ONLY),
            standard: is_standard(about.id),
        })
    }

    fn menu_entry(&self, menu: &v4l2_queryctrl, index: i32) -> Option<MenuEntry> {
        let query = v4l2_querymenu {
            id: menu.id,
            index: index.try_into().ok()?,
            ..Plain::zeroed()
        };
        // SAFETY: QUERYMENU takes this struct, which has no pointer.
        let answer = unsafe { ioctl(&self.file, VIDIOC_QUERYMENU, query) }.ok()?;
        let content = answer.__bindgen_anon_1;
        // SAFETY: both members of the union are plain bytes.
        let (name, number) = unsafe { (content.name, content.value) };
        let title = match menu.type_ {
            MENU => text_before_nul(&name),
            _ => number.to_string(),
        };
        Some(MenuEntry {
            value: index.into(),
            title,
        })
    }

    fn control_value(&self, id: u32) -> Option<i64> {
        // SAFETY: G_CTRL takes this struct, which has no pointer.
        let answer = unsafe { ioctl(&self.file, VIDIOC_G_CTRL, v4l2_control { id, value: 0 }) };
        answer.ok().map(|control| control.value.into())
    }

    pub fn set_control(&self, control: &Control, value: i64) -> Result<(), Failure> {
        let failure = |error| self.failure(&format!("set {} of", control.name), error);
        let request = v4l2_control {
            id: control.id,
            value: value
                .try_into()
                .map_err(|_| failure(io::ErrorKind::InvalidInput.into()))?,
        };
        // SAFETY: S_CTRL takes this struct, which has no pointer.
        unsafe { ioctl(&self.file, VIDIOC_S_CTRL, request) }.map_err(failure)?;
        Ok(())
    }
}
