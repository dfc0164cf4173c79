//! Settings, as the command writes them.

use risk_fit::spec::Dialect;

/// Writes `l1_ratio=1` as `--l1-ratio 1`, and `header=false` as `--no-header`.
pub struct Flags;

impl Dialect for Flags {
    fn setting(&self, name: &str, value: Option<&str>) -> Option<String> {
        let flag = name.replace('_', "-");
        Some(match value {
            None | Some("true") => format!("--{flag}"),
            Some("false") => format!("--no-{flag}"),
            Some(value) => format!("--{flag} {value}"),
        })
    }

    fn has_styles(&self) -> bool {
        true
    }
}
