//! Tells the user what an output leaves out, in one warning for each reason.

struct Group {
    reason: String,
    parts: Vec<String>,
}

#[derive(Default)]
pub struct Losses {
    groups: Vec<Group>,
}

impl Losses {
    pub fn add(&mut self, part: String, reason: String) {
        match self.groups.iter_mut().find(|group| group.reason == reason) {
            Some(group) => group.parts.push(part),
            None => self.groups.push(Group {
                reason,
                parts: vec![part],
            }),
        }
    }

    pub fn warn(&self, output: &str) {
        for Group { reason, parts } in &self.groups {
            log::warn!(
                "left out of {output}, because {reason}: {}",
                parts.join(", ")
            );
        }
    }
}
