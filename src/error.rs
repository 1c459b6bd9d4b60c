//! Errors as users read them: what failed, on what, and what to do.

use std::{fmt, io};

/// The result of anything in softlens that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The Jaro-Winkler similarity, from 0 to 1, above which a known name is suggested.
const MIN_SIMILARITY: f64 = 0.7;
const FAILURE_STATUS: u8 = 1;
const USAGE_STATUS: u8 = 2;

/// A failure with its cause and, where one is known, its remedy.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Error {
    cause: String,
    remedy: Option<String>,
    /// Whether the user's arguments or config are at fault.
    usage: bool,
}

impl Error {
    pub(crate) fn new(cause: impl Into<String>) -> Self {
        Self {
            cause: cause.into(),
            remedy: None,
            usage: false,
        }
    }

    /// The arguments or the config are wrong.
    pub(crate) fn usage(cause: impl Into<String>) -> Self {
        Self {
            usage: true,
            ..Self::new(cause)
        }
    }

    /// `action` completes "cannot ...", as in "write out.y4m".
    pub(crate) fn io(action: impl fmt::Display, error: impl Into<io::Error>) -> Self {
        use io::ErrorKind::*;
        let error = error.into();
        let remedy = match error.kind() {
            NotFound => Some("check the path"),
            PermissionDenied | ReadOnlyFilesystem => {
                Some("check its permissions, or choose another place")
            }
            StorageFull | QuotaExceeded | FileTooLarge => {
                Some("free some space, or write to another disk")
            }
            IsADirectory => Some("name a file"),
            _ => None,
        };
        Self {
            remedy: remedy.map(String::from),
            ..Self::new(format!("cannot {action}: {error}"))
        }
    }

    /// `word` is none of the `known` names of a `kind` of thing. Suggests the nearest.
    pub(crate) fn unknown(kind: &str, word: &str, known: &[&str]) -> Self {
        let mut remedy = format!("choose from: {}", known.join(", "));
        if let Some(name) = most_similar(word, known) {
            remedy = format!("did you mean '{name}'? {remedy}");
        }
        Self::usage(format!("unknown {kind} '{word}'")).remedy(remedy)
    }

    pub(crate) fn remedy(self, remedy: impl Into<String>) -> Self {
        Self {
            remedy: Some(remedy.into()),
            ..self
        }
    }

    /// Names the file or setting that the error is about.
    pub(crate) fn about(self, subject: impl fmt::Display) -> Self {
        Self {
            cause: format!("{subject}: {}", self.cause),
            ..self
        }
    }

    pub(crate) fn into_usage(self) -> Self {
        Self {
            usage: true,
            ..self
        }
    }

    pub(crate) fn exit_status(&self) -> u8 {
        if self.usage {
            USAGE_STATUS
        } else {
            FAILURE_STATUS
        }
    }
}

/// The known name that `word` is most like, if any is like it enough.
fn most_similar<'a>(word: &str, known: &[&'a str]) -> Option<&'a str> {
    let word = word.to_lowercase();
    let similarity = |name: &str| strsim::jaro_winkler(&word, &name.to_lowercase());
    let best = known
        .iter()
        .max_by(|a, b| similarity(a).total_cmp(&similarity(b)))?;
    (similarity(best) > MIN_SIMILARITY).then_some(best)
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.cause)?;
        if let Some(remedy) = &self.remedy {
            write!(f, "\n  {remedy}")?;
        }
        Ok(())
    }
}

impl std::error::Error for Error {}
