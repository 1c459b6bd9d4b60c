//! Changes a few keys of the config file, and keeps its comments and all else that is in it.

use std::fs;
use std::path::Path;

use toml_edit::{DocumentMut, Item, Key, Value};

use super::file::Config;
use crate::error::{Error, Result};
use crate::filter::Recipe;
use crate::user_files;

/// Every key, each commented out.
pub const TEMPLATE: &str = include_str!("../../config/softlens.toml");

/// Makes `recipe` the file's chain, and `input` its camera. A missing file is made, and a broken one is an error.
pub fn save(path: &Path, recipe: &Recipe, input: Option<&str>) -> Result<()> {
    let old = if user_files::is_absent(path) {
        TEMPLATE.into()
    } else {
        user_files::read_text(path)?
    };
    let new = edited(&old, path, recipe, input)?;
    // A link, as into a folder of dotfiles, stays a link.
    let file = fs::canonicalize(path).unwrap_or(path.into());
    user_files::replace(&file, new.as_bytes())
}

fn edited(old: &str, path: &Path, recipe: &Recipe, input: Option<&str>) -> Result<String> {
    Config::parse(old, path)?;
    let mut document: DocumentMut = old
        .parse()
        .map_err(|error| Error::usage(format!("{error}")))?;
    let folder = std::path::absolute(path)
        .unwrap_or_default()
        .with_file_name("");
    let (key, text) = match &recipe.preset {
        Some(name) => ("preset", name.clone()),
        None => ("filter", recipe.text_for(&folder)?),
    };
    set(&mut document, &["filter", "preset"], key, &text);
    if let Some(input) = input {
        set(&mut document, &["input"], "input", input);
    }

    let mut new = document.to_string();
    if old.contains("\r\n") {
        new = new.replace("\r\n", "\n").replace('\n', "\r\n");
    }
    Config::parse(&new, path)?;
    Ok(new)
}

/// Gives `key` a value. It takes the place and the comments of whichever of `replaced` is there.
fn set(document: &mut DocumentMut, replaced: &[&str], key: &str, text: &str) {
    let is_replaced = |name: &str| {
        replaced
            .iter()
            .any(|other| other.eq_ignore_ascii_case(name.trim()))
    };
    let names: Vec<String> = document.iter().map(|(name, _)| name.into()).collect();
    if !names.iter().any(|name| is_replaced(name)) {
        document.insert(key, toml_edit::value(text));
        return;
    }
    // A key cannot be renamed in its place, so all are taken out and put back in order.
    for name in names {
        let (old_key, item) = document.remove_entry(&name).expect("it was just listed");
        if !is_replaced(&name) {
            document.insert_formatted(&old_key, item);
            continue;
        }
        let mut value = Value::from(text);
        if let Some(old_value) = item.as_value() {
            *value.decor_mut() = old_value.decor().clone();
        }
        let new_key = Key::new(key).with_leaf_decor(old_key.leaf_decor().clone());
        document.insert_formatted(&new_key, Item::Value(value));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn saved(old: &str, chain: &str, input: Option<&str>) -> Result<String> {
        let recipe = Recipe::written(chain, Path::new("/here"), None)?;
        edited(old, Path::new("/config/c.toml"), &recipe, input)
    }

    #[test]
    fn only_the_chain_changes() {
        let old = "# Mine.\nfps = 15\n\n# Why.\nPreset = 'call'  # So.\nsize = '640x480'\n\n# Own.\n[presets]\na = 'gray' # A.\n";
        let expected = old.replace("Preset = 'call'", "filter = \"blur=3\"");
        assert_eq!(saved(old, "blur=3", None).unwrap(), expected);
        let with_crlf = |text: &str| text.replace('\n', "\r\n");
        assert_eq!(
            saved(&with_crlf(old), "blur=3", None).unwrap(),
            with_crlf(&expected)
        );
    }

    #[test]
    fn new_keys_stay_out_of_tables_and_text_stays_text() {
        for old in [TEMPLATE, "\u{feff}# Note.\n[presets]\na = 'gray'\n", ""] {
            let new = saved(
                old,
                "background=image:a\"b.png",
                Some("camera:x\"\nfps = 1"),
            )
            .unwrap();
            let config = Config::parse(&new, Path::new("c.toml")).unwrap();
            assert_eq!(
                config.filter.unwrap().text,
                "background=image:/here/a\"b.png"
            );
            assert_eq!(config.settings.len(), 2);
            assert!(new.contains(old.trim_start_matches('\u{feff}')));
        }
    }

    #[test]
    fn a_broken_file_is_not_touched() {
        let error = saved("fps = 15\nfiltr = 'gray'", "gray", None).unwrap_err();
        assert!(error.to_string().contains("line 2"), "{error}");
    }
}
