//! The values that the user gave each camera's controls, and which of them are in force. It touches no file.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::source::camera::ControlValues;
use crate::source::camera::described::Identity;

#[derive(Clone, Serialize, Deserialize)]
struct Chosen {
    value: i64,
    /// What the config file said of the control then. The choice lasts until the file gives another value.
    configured: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Entry {
    name: String,
    bus: String,
    controls: BTreeMap<String, Chosen>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Memory {
    cameras: Vec<Entry>,
}

/// A camera, and where the others of its name are plugged in.
#[derive(Clone, Copy)]
pub struct Which<'a> {
    pub identity: &'a Identity,
    pub twins: &'a [String],
}

impl Memory {
    /// The entry from the same socket, or else one from a socket that holds no twin now.
    fn position(&self, camera: Which) -> Option<usize> {
        let may_be_it = |entry: &Entry| {
            entry.name == camera.identity.name && !camera.twins.contains(&entry.bus)
        };
        let candidates = self
            .cameras
            .iter()
            .enumerate()
            .filter(|(_, entry)| may_be_it(entry));
        let (index, _) = candidates.min_by_key(|(_, entry)| entry.bus != camera.identity.bus)?;
        Some(index)
    }

    /// The config file's values, with the user's later choices over them.
    pub fn values(&self, camera: Which, configured: &ControlValues) -> ControlValues {
        let mut values = configured.clone();
        let Some(index) = self.position(camera) else {
            return values;
        };
        for (name, chosen) in &self.cameras[index].controls {
            if configured
                .get(name)
                .is_none_or(|now| Some(now) == chosen.configured.as_ref())
            {
                values.insert(name.clone(), chosen.value.to_string());
            }
        }
        values
    }

    pub fn note(
        &mut self,
        camera: Which,
        values: &BTreeMap<String, i64>,
        configured: &ControlValues,
    ) {
        let mut entry = self.take(camera).unwrap_or(Entry {
            name: camera.identity.name.clone(),
            bus: String::new(),
            controls: BTreeMap::new(),
        });
        entry.bus = camera.identity.bus.clone();
        for (name, &value) in values {
            let configured = configured.get(name).cloned();
            entry
                .controls
                .insert(name.clone(), Chosen { value, configured });
        }
        self.cameras.push(entry);
    }

    pub fn forget(&mut self, camera: Which) {
        self.take(camera);
    }

    /// Takes over what `other` knows of one camera.
    pub fn copy_from(&mut self, other: &Self, camera: Which) {
        self.forget(camera);
        self.cameras.extend(
            other
                .position(camera)
                .map(|index| other.cameras[index].clone()),
        );
    }

    fn take(&mut self, camera: Which) -> Option<Entry> {
        Some(self.cameras.remove(self.position(camera)?))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn gain(
        memory: &Memory,
        bus: &str,
        twins: &[&str],
        configured: Option<&str>,
    ) -> Option<String> {
        let identity = Identity {
            name: "webcam".into(),
            bus: bus.into(),
        };
        let twins: Vec<String> = twins.iter().map(|&twin| twin.into()).collect();
        let configured =
            ControlValues::from_iter(configured.map(|value| ("gain".into(), value.into())));
        let camera = Which {
            identity: &identity,
            twins: &twins,
        };
        memory.values(camera, &configured).remove("gain")
    }

    #[test]
    fn a_choice_follows_its_camera_until_the_config_changes() {
        let mut memory = Memory::default();
        let identity = Identity {
            name: "webcam".into(),
            bus: "left".into(),
        };
        let camera = Which {
            identity: &identity,
            twins: &[],
        };
        memory.note(
            camera,
            &[("gain".into(), 7)].into(),
            &[("gain".into(), "1".into())].into(),
        );

        assert_eq!(gain(&memory, "left", &[], Some("1")).unwrap(), "7");
        assert_eq!(gain(&memory, "left", &[], None).unwrap(), "7");
        assert_eq!(gain(&memory, "left", &[], Some("2")).unwrap(), "2");
        assert_eq!(
            gain(&memory, "right", &[], None).unwrap(),
            "7",
            "in another socket"
        );
        assert_eq!(gain(&memory, "right", &["left"], None), None, "its twin");
        memory.forget(camera);
        assert_eq!(gain(&memory, "left", &[], None), None);
    }
}
