//! Finds in a kernel's text the two things that the compiler does not report: the defaults of its parameters,
//! and whether it takes samples as integers.

use std::collections::HashSet;
use std::ops::Range;

use crate::error::{Error, Result};
use crate::plan::KernelSource;

/// These stand before a parenthesis without being functions.
const CONTROL_KEYWORDS: [&str; 4] = ["if", "for", "while", "switch"];

fn is_in_word(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

/// Where `word` ends, for each time that it stands alone in `text`.
fn word_ends(text: &str, word: &str) -> Vec<usize> {
    let mut ends = Vec::new();
    for (start, _) in text.match_indices(word) {
        let end = start + word.len();
        if !text[..start].ends_with(is_in_word) && !text[end..].starts_with(is_in_word) {
            ends.push(end);
        }
    }
    ends
}

fn first_comment(text: &str) -> Option<Range<usize>> {
    for (start, _) in text.match_indices('/') {
        let closer = match text.as_bytes().get(start + 1) {
            Some(b'/') => "\n",
            Some(b'*') => "*/",
            _ => continue,
        };
        let content = start + "/*".len();
        let end = match text[content..].find(closer) {
            Some(length) => content + length + closer.len(),
            None => text.len(),
        };
        return Some(start..end);
    }
    None
}

/// `text` with its comments turned into as many spaces, so that positions in the two agree.
fn without_comments(mut text: &str) -> String {
    let mut code = String::new();
    while let Some(comment) = first_comment(text) {
        code += &text[..comment.start];
        code += &" ".repeat(comment.len());
        text = &text[comment.end..];
    }
    code + text
}

/// If the next thing from `start` on is the bracket `open`, this is the position after its partner.
fn end_of_brackets(code: &str, start: usize, open: char, close: char) -> Option<usize> {
    let inside = code[start..].trim_start().strip_prefix(open)?;
    let inside_start = code.len() - inside.len();
    let mut depth = 1;
    for (offset, letter) in inside.char_indices() {
        if letter == open {
            depth += 1;
        } else if letter == close {
            depth -= 1;
        }
        if depth == 0 {
            return Some(inside_start + offset + 1);
        }
    }
    None
}

/// Where the parts of a function's definition are.
struct Function {
    parameters: Range<usize>,
    body: Range<usize>,
}

fn find_function(code: &str, name: &str) -> Option<Function> {
    for name_end in word_ends(code, name) {
        // A call or a declaration has no body after its parentheses.
        if let Some(parameters_end) = end_of_brackets(code, name_end, '(', ')')
            && let Some(body_end) = end_of_brackets(code, parameters_end, '{', '}')
        {
            return Some(Function {
                parameters: name_end..parameters_end,
                body: parameters_end..body_end,
            });
        }
    }
    None
}

/// The words in `body` that stand before a parenthesis.
fn called_names(body: &str) -> Vec<&str> {
    let mut names = Vec::new();
    for before in body.split('(') {
        let last_word = before
            .trim_end()
            .rsplit(|letter| !is_in_word(letter))
            .next()
            .unwrap_or_default();
        if !last_word.is_empty() && !CONTROL_KEYWORDS.contains(&last_word) {
            names.push(last_word);
        }
    }
    names
}

/// The body of the function `name`, and of every function that it calls, however indirectly.
fn reachable_code(code: &str, name: &str) -> String {
    let mut bodies = String::new();
    let mut seen = HashSet::new();
    let mut waiting = vec![name];
    while let Some(name) = waiting.pop() {
        let is_new = seen.insert(name);
        if is_new && let Some(function) = find_function(code, name) {
            let body = &code[function.body];
            bodies += body;
            waiting.extend(called_names(body));
        }
    }
    bodies
}

/// The value from a comment such as `/* = 1.5 */` at the start of `text`.
fn leading_default(text: &str) -> Option<String> {
    let (comment, _) = text.trim_start().strip_prefix("/*")?.split_once("*/")?;
    let value = comment.trim().strip_prefix('=')?;
    Some(value.trim().into())
}

/// One kernel's text.
pub struct KernelText {
    /// Its list of parameters, with comments.
    parameters: String,
    /// Its body, and those of the functions that it calls. This is empty if a macro defines the kernel.
    body: String,
    /// The whole file and its includes, with no comments.
    program: String,
}

impl KernelText {
    pub fn of(source: &KernelSource, name: &str) -> Self {
        let mut text = String::new();
        for (_, included) in &source.includes {
            text += included;
            text += "\n";
        }
        text += &source.text;
        let program = without_comments(&text);
        let parameters = match find_function(&program, name) {
            Some(function) => text[function.parameters].into(),
            None => String::new(),
        };
        Self {
            parameters,
            body: reachable_code(&program, name),
            program,
        }
    }

    /// The value in a comment right after a parameter, as in `float amount /* = 1.5 */`.
    pub fn default_of(&self, parameter: &str) -> Option<String> {
        word_ends(&self.parameters, parameter)
            .into_iter()
            .find_map(|end| leading_default(&self.parameters[end..]))
    }

    /// Whether it does its `action`, "read" or "write", with the integer functions. An image's format must
    /// match the function, or the result is undefined.
    pub fn uses_integers(&self, action: &str) -> Result<bool> {
        let float_function = format!("{action}_imagef");
        let integer_function = format!("{action}_imageui");
        // If the body names neither, a macro hides the call, and the whole program has to tell.
        for code in [&self.body, &self.program] {
            let calls_float = !word_ends(code, &float_function).is_empty();
            let calls_integer = !word_ends(code, &integer_function).is_empty();
            if calls_float && calls_integer {
                let cause = format!(
                    "it may call both {float_function} and {integer_function}, and an image suits only one"
                );
                return Err(Error::usage(cause).remedy("keep one of them"));
            }
            if calls_float || calls_integer {
                return Ok(calls_integer);
            }
        }
        Ok(false)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kernel_has_its_own_defaults_and_sample_type() {
        let text = "// a(float n /* = 9 */) { read_imagef }
            kernel void a(float n /* = 1.5 */, float nn) { if (n) { } read_imageui(); /* é read_imagef */ put(); }
            kernel void ab(float n /*=2*/) { if (get()) { write_imagef(); } }
            float get(void) { return read_imagef(); }
            void put(void) { write_imageui(); }";
        let source = KernelSource {
            path: "k.cl".into(),
            text: text.into(),
            includes: Vec::new(),
        };
        let [a, ab] = ["a", "ab"].map(|name| KernelText::of(&source, name));
        assert_eq!(
            [a.default_of("n"), a.default_of("nn"), ab.default_of("n")],
            [Some("1.5".into()), None, Some("2".into())]
        );
        let integers = [&a, &ab]
            .map(|kernel| ["read", "write"].map(|action| kernel.uses_integers(action).unwrap()));
        assert_eq!(integers, [[true; 2], [false; 2]]);
        assert!(
            KernelText::of(&source, "by_a_macro")
                .uses_integers("read")
                .is_err()
        );
    }
}
