//! The commands in the README and the manual.

use std::fs;

use super::{Folder, MODEL, PROJECT};

/// For each page, its blocks that are fenced as `kind`.
fn blocks_by_page(kind: &str) -> Vec<Vec<String>> {
    let docs = fs::read_dir(format!("{PROJECT}/docs"))
        .unwrap()
        .map(|page| page.unwrap().path());
    let pages = docs
        .chain([format!("{PROJECT}/README.md").into()])
        .filter(|page| page.extension().unwrap() == "md");
    let fence = format!("```{kind}\n");
    let blocks_of = |page| -> Vec<String> {
        let text = fs::read_to_string(page).unwrap();
        text.split(&fence)
            .skip(1)
            .map(|block| block.split("```").next().unwrap().into())
            .collect()
    };
    pages
        .map(blocks_of)
        .filter(|blocks| !blocks.is_empty())
        .collect()
}

pub fn blocks(kind: &str) -> Vec<String> {
    blocks_by_page(kind).concat()
}

/// Each page's lines in the blocks that are fenced as `kind`.
pub fn commands(kind: &str) -> Vec<Vec<String>> {
    blocks_by_page(kind)
        .iter()
        .map(|blocks| blocks.concat().lines().map(String::from).collect())
        .collect()
}

/// Gives the folder the model and the example kernels.
pub fn furnish(folder: &Folder) {
    folder
        .shell(&format!(
            "mkdir softlens && cp {MODEL} softlens && ln -s {PROJECT}/kernels"
        ))
        .ok();
}
