//! The commands in the README and the manual.

use std::fs;

use super::{Folder, MODEL, PROJECT};

/// Each page's lines in the blocks that are fenced as `kind`.
pub fn commands(kind: &str) -> Vec<Vec<String>> {
    let pages = fs::read_dir(format!("{PROJECT}/docs")).unwrap().map(|page| page.unwrap().path());
    let pages =
        pages.chain([format!("{PROJECT}/README.md").into()]).filter(|page| page.extension().unwrap() == "md");
    let lines = |page| {
        let (text, fence) = (fs::read_to_string(page).unwrap(), format!("```{kind}\n"));
        text.split(&fence)
            .skip(1)
            .flat_map(|block| block.split("```").next().unwrap().lines())
            .map(String::from)
            .collect()
    };
    pages.map(lines).filter(|lines: &Vec<String>| !lines.is_empty()).collect()
}

/// Gives the folder the model and the example kernels.
pub fn furnish(folder: &Folder) {
    folder.shell(&format!("mkdir softlens && cp {MODEL} softlens && ln -s {PROJECT}/kernels")).ok();
}
