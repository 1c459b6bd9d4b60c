//! The rules under random events, held against a plain record of what the user asked for.

use std::collections::BTreeMap;

use fastrand::Rng;

use super::{Choice, FULL_COVER, Recalled};
use crate::config::{Audience, ChainSettings, Named};
use crate::filter::Recipe;

const HIDING: [&str; 4] = [
    "background=blur",
    "mirror,background=image:beach.jpg",
    "blur=60",
    "background=color:00b140",
];
const SHOWING: [&str; 5] = [
    "none",
    "gray,blur=2",
    "blur=5",
    "crop=64x64",
    "background=blur:1",
];
/// The config file may define `mine` and redefine `call`.
const PRESETS: [&str; 3] = ["call", "default", "mine"];

fn recipe(text: &str) -> Recipe {
    Recipe::typed(text).unwrap()
}

fn hides(recipe: &Recipe) -> bool {
    HIDING.contains(&recipe.text.as_str()) || recipe.text == FULL_COVER
}

fn any_chain(random: &mut Rng) -> Recipe {
    let chains = [&HIDING[..], &SHOWING[..]].concat();
    recipe(random.choice(chains).unwrap())
}

fn any_name(random: &mut Rng) -> Named {
    match random.u8(..4) {
        0 => Named::Nothing,
        1 => Named::Preset(random.choice(PRESETS).unwrap().into()),
        _ => Named::Chain(any_chain(random)),
    }
}

#[derive(Clone, Debug)]
enum ConfigFile {
    Saved {
        named: Named,
        presets: BTreeMap<String, Recipe>,
    },
    Emptied,
    Missing,
    Broken,
}

fn any_saved_file(random: &mut Rng) -> ConfigFile {
    let mut presets = BTreeMap::new();
    if random.bool() {
        presets.insert("mine".into(), any_chain(random));
    }
    if random.u8(..4) == 0 {
        presets.insert("call".into(), recipe(random.choice(HIDING).unwrap()));
    }
    ConfigFile::Saved {
        named: any_name(random),
        presets,
    }
}

#[derive(Clone, Debug)]
enum Event {
    Write(ConfigFile),
    /// The last file that was saved comes back.
    Restore,
    Set(Recipe),
    Preset(&'static str),
    Reload,
    Restart,
    /// From now on the state can be written, or cannot.
    Writable(bool),
    DamageState,
}

fn any_event(random: &mut Rng) -> Event {
    match random.u8(..16) {
        0..3 => Event::Write(any_saved_file(random)),
        3 => Event::Write(ConfigFile::Emptied),
        4 => Event::Write(ConfigFile::Missing),
        5 => Event::Write(ConfigFile::Broken),
        6 => Event::Restore,
        7..9 => Event::Set(any_chain(random)),
        9 => Event::Preset(random.choice(PRESETS).unwrap()),
        10 => Event::Reload,
        11..14 => Event::Restart,
        14 => Event::Writable(random.bool()),
        _ => Event::DamageState,
    }
}

/// The user's latest wish.
#[derive(Clone, Debug)]
struct Wish {
    chain: Recipe,
    /// False if `ctl` had to say that it could not remember the chain.
    outlasts_restart: bool,
}

/// A program, its files, and the wish.
struct World {
    audience: Audience,
    flag: Named,
    file: ConfigFile,
    last_saved: ConfigFile,
    state: Recalled,
    is_writable: bool,
    /// `None` after a start that failed.
    running: Option<Choice>,
    wish: Option<Wish>,
    /// The chain that the program last saw named in its settings.
    seen: Option<String>,
}

impl World {
    fn settings(&self) -> Option<ChainSettings> {
        let mut settings = match self.file.clone() {
            ConfigFile::Broken => return None,
            ConfigFile::Emptied | ConfigFile::Missing => ChainSettings {
                file_is_blank: true,
                ..Default::default()
            },
            ConfigFile::Saved { named, presets } => ChainSettings {
                named,
                presets,
                ..Default::default()
            },
        };
        if !matches!(self.flag, Named::Nothing) {
            settings.named = self.flag.clone();
        } else if settings.names_a_chain() {
            settings.named_in = Some("config.toml".into());
        }
        Some(settings)
    }

    fn is_remembering(&self) -> bool {
        self.audience == Audience::Call && self.is_writable
    }

    fn enter(&mut self, choice: Choice) {
        if self.is_remembering() {
            self.state = choice
                .to_remember()
                .map_or(Recalled::Nothing, Recalled::Found);
        }
        self.running = Some(choice);
    }

    /// Naming another chain is a wish, and so is rewriting the preset that was wished for.
    fn note_wishes_in(&mut self, settings: &ChainSettings) {
        if let Some(wish) = &mut self.wish
            && let Some(name) = wish.chain.preset.clone()
            && settings.presets.contains_key(&name)
        {
            let rewritten = settings.preset(&name).unwrap();
            wish.outlasts_restart &= self.is_writable || rewritten.text == wish.chain.text;
            wish.chain = rewritten;
        }
        let mut chain = settings.chain(self.audience).unwrap();
        if settings.names_a_chain() && self.seen.as_ref() != Some(&chain.text) {
            self.seen = Some(chain.text.clone());
            chain.preset = None;
            self.wish = Some(Wish {
                chain,
                outlasts_restart: self.audience == Audience::Call,
            });
        }
    }

    fn restart(&mut self) {
        self.running = None;
        let Some(settings) = self.settings() else {
            return;
        };
        let Ok(choice) = Choice::at_start(settings.clone(), self.audience, self.state.clone())
        else {
            return;
        };
        self.wish.take_if(|wish| !wish.outlasts_restart);
        // A new process knows of earlier settings only through a remembered chain.
        let knows_earlier = matches!(&self.state, Recalled::Found(found) if Some(&found.configured) == self.seen.as_ref());
        if !settings.names_a_chain() && !knows_earlier {
            self.seen = None;
        }
        self.note_wishes_in(&settings);

        let configured = settings.chain(self.audience).unwrap();
        assert!(
            !hides(&configured) || hides(choice.in_force()),
            "a remembered chain uncovers the room"
        );
        self.enter(choice);
    }

    fn reload(&mut self) {
        let Some((choice, settings)) = self.running.clone().zip(self.settings()) else {
            return;
        };
        if let Ok(next) = choice.after_reload(settings.clone()) {
            self.note_wishes_in(&settings);
            self.enter(next);
        }
    }

    fn set(&mut self, recipe: Recipe) {
        let Some(choice) = &self.running else { return };
        let next = choice.after_set(recipe.clone());
        assert_eq!(next.in_force().text, recipe.text, "set always applies");
        self.wish = Some(Wish {
            chain: recipe,
            outlasts_restart: self.is_remembering(),
        });
        self.enter(next);
    }

    fn apply(&mut self, event: Event) {
        match event {
            Event::Write(file) => {
                if matches!(file, ConfigFile::Saved { .. }) {
                    self.last_saved = file.clone();
                }
                self.file = file;
                self.reload();
            }
            Event::Restore => self.apply(Event::Write(self.last_saved.clone())),
            Event::Set(recipe) => self.set(recipe),
            Event::Preset(name) => {
                if let Some(Ok(recipe)) = self.running.as_ref().map(|choice| choice.preset(name)) {
                    self.set(recipe);
                }
            }
            Event::Reload => self.reload(),
            Event::Restart => self.restart(),
            Event::Writable(is_writable) => self.is_writable = is_writable,
            Event::DamageState if matches!(self.state, Recalled::Found(_)) => {
                self.state = Recalled::Unreadable
            }
            Event::DamageState => {}
        }
    }
}

#[test]
fn no_sequence_of_events_shows_a_room_that_the_user_asked_to_hide() {
    let mut times_hidden = 0;
    let mut times_shown = 0;
    for seed in 0..3000 {
        let mut random = Rng::with_seed(seed);
        let file = any_saved_file(&mut random);
        let mut world = World {
            audience: if seed % 4 == 0 {
                Audience::User
            } else {
                Audience::Call
            },
            flag: if seed % 3 == 0 {
                any_name(&mut random)
            } else {
                Named::Nothing
            },
            last_saved: file.clone(),
            file,
            state: Recalled::Nothing,
            is_writable: true,
            running: None,
            wish: None,
            seen: None,
        };
        let mut history = vec![Event::Write(world.file.clone()), Event::Restart];
        world.restart();
        for _ in 0..40 {
            let event = any_event(&mut random);
            history.push(event.clone());
            world.apply(event);
            let Some(choice) = &world.running else {
                continue;
            };
            if world.wish.as_ref().is_some_and(|wish| hides(&wish.chain)) {
                assert!(
                    hides(choice.in_force()),
                    "seed {seed}: {choice:?} after {history:#?}"
                );
                times_hidden += 1;
            } else if !hides(choice.in_force()) {
                times_shown += 1;
            }
        }
    }
    assert!(
        times_hidden > 20_000 && times_shown > 20_000,
        "{times_hidden} and {times_shown}"
    );
}

fn naming(named: Named) -> ChainSettings {
    ChainSettings {
        named,
        ..Default::default()
    }
}

#[test]
fn the_default_depends_on_the_audience() {
    for (audience, chain) in [
        (Audience::Call, "background=blur"),
        (Audience::User, "gray,blur=2"),
    ] {
        let choice = Choice::at_start(naming(Named::Nothing), audience, Recalled::Nothing).unwrap();
        assert_eq!(choice.in_force().text, chain);
    }
}

#[test]
fn naming_the_default_chain_ends_an_override_that_shows_the_room() {
    let started =
        Choice::at_start(naming(Named::Nothing), Audience::Call, Recalled::Nothing).unwrap();
    let showing = started.after_set(recipe("none"));
    assert_eq!(
        showing
            .after_reload(naming(Named::Nothing))
            .unwrap()
            .in_force()
            .text,
        "none"
    );
    let named = showing
        .after_reload(naming(Named::Preset("call".into())))
        .unwrap();
    assert_eq!(named.in_force().text, "background=blur");
}

#[test]
fn a_built_in_preset_does_not_stand_in_for_a_lost_one_that_hid_more() {
    let mut settings = naming(Named::Preset("default".into()));
    settings
        .presets
        .insert("default".into(), recipe("background=blur"));
    let choice = Choice::at_start(settings, Audience::User, Recalled::Nothing).unwrap();
    let refusal = choice
        .after_reload(naming(Named::Preset("default".into())))
        .unwrap_err();
    assert!(
        refusal
            .to_string()
            .contains("has lost the chain background=blur"),
        "{refusal}"
    );
}
