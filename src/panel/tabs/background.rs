//! What takes the room's place: a blur, a colour, or a picture or video.

use std::path::Path;

use egui::{Color32, Ui};

use super::picker::Picker;
use crate::filter::{Effect, HIDING_SIGMA};
use crate::panel::remote::Remote;
use crate::panel::widgets::{self, Scale};

pub const NAME: &str = "background";
const COLOURS: [&str; 7] = [
    "2b3a55", "4f6d7a", "8a9a7b", "d9cbb6", "f2f2f2", "101010", "00b140",
];

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Blur,
    Colour,
    File,
}

const KINDS: [(Kind, &str); 3] = [
    (Kind::Blur, "Blur"),
    (Kind::Colour, "Colour"),
    (Kind::File, "Picture"),
];

pub fn show(ui: &mut Ui, remote: &mut Remote, effect: &Effect, picker: &mut Option<Picker>) {
    let Some(step) = remote.chain.find(NAME) else {
        return;
    };
    let colour = step.setting("color");
    let file = step.file().map(|(_, name)| name);
    let is_in_use = |kind| match kind {
        Kind::Blur => remote.number(NAME, "sigma").is_some(),
        Kind::Colour => colour.is_some(),
        Kind::File => file.is_some(),
    };
    let in_use = KINDS.iter().position(|&(kind, _)| is_in_use(kind));
    let clicked = widgets::segments(ui, &KINDS.map(|(_, title)| title), in_use);
    match clicked.map(|index| KINDS[index].0) {
        Some(Kind::File) => *picker = Some(Picker::open(file.as_deref())),
        _ if clicked == in_use => {}
        Some(Kind::Blur) => remote.tune(NAME, None, "blur".into()),
        Some(Kind::Colour) => remote.tune(NAME, Some("color"), COLOURS[0].into()),
        None => {}
    }

    show_strength(ui, remote, effect);
    if let Some(colour) = &colour {
        show_colours(ui, remote, colour);
    }
    if let Some(file) = &file {
        let name = Path::new(file)
            .file_name()
            .unwrap_or_default()
            .to_string_lossy();
        if widgets::list_row(ui, &format!("🖼  {name}"), false)
            .on_hover_text("Choose another")
            .clicked()
        {
            *picker = Some(Picker::open(Some(file)));
        }
    }
}

/// The slider stops where the room would show, so that a slip of the hand cannot uncover it.
fn show_strength(ui: &mut Ui, remote: &mut Remote, effect: &Effect) {
    for (parameter, number) in effect.numbers() {
        let Some(value) = remote.number(NAME, parameter.name) else {
            continue;
        };
        let scale = Scale {
            range: HIDING_SIGMA..=number.most,
            step: number.step,
            is_logarithmic: true,
        };
        if let Some(moved) = widgets::slider(ui, "Strength", parameter.help, value.round(), &scale)
        {
            remote.set_number(NAME, parameter.name, moved.min(number.most));
        }
    }
}

fn show_colours(ui: &mut Ui, remote: &mut Remote, in_use: &str) {
    ui.horizontal_wrapped(|ui| {
        for digits in COLOURS {
            let colour = Color32::from_hex(&format!("#{digits}")).expect("each has six digits");
            if widgets::swatch(ui, colour, digits == in_use).clicked() {
                remote.tune(NAME, Some("color"), digits.into());
            }
        }
    });
}
