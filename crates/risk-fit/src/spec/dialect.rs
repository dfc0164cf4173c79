//! How a front end writes the names of settings.

/// One front end's spelling: `--l1-ratio`, `l1_ratio` or `l1Ratio`.
pub trait Dialect: Sync {
    /// The setting called `name`, with any `value`, or `None` if the front end lacks it.
    fn setting(&self, name: &str, value: Option<&str>) -> Option<String>;

    /// What it calls the strength of the penalty.
    fn lambda(&self) -> &'static str {
        "λ"
    }

    /// Whether text may hold a terminal's styles.
    fn has_styles(&self) -> bool {
        false
    }

    /// Spells each `name` or `name=value` that `template` has between backticks. There is no result if
    /// the front end lacks one of them. A template is the program's own text, never a user's.
    fn spell(&self, template: &str) -> Option<String> {
        let mut text = String::new();
        for (position, piece) in template.split('`').enumerate() {
            if position % 2 == 0 {
                text += &piece.replace('λ', self.lambda());
            } else if let Some((name, value)) = piece.split_once('=') {
                text += &self.setting(name, Some(value))?;
            } else {
                text += &self.setting(piece, None)?;
            }
        }
        Some(text)
    }
}

/// The names as [`Options`](super::Options) has them.
#[derive(Debug, Clone, Copy)]
pub struct PlainNames;

impl Dialect for PlainNames {
    fn setting(&self, name: &str, value: Option<&str>) -> Option<String> {
        Some(value.map_or_else(|| name.to_owned(), |value| format!("{name}={value}")))
    }
}
