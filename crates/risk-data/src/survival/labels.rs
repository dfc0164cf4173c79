//! Which of an event column's two values is the event.

use super::SurvivalError;
use crate::text::Matching;

/// As [`Matching::key`] spells them, which makes 1 of true and 0 of false.
const EVENTS: &[&str] =
    &["1", "t", "yes", "y", "dead", "died", "death", "deceased", "event", "failed", "failure"];
const NON_EVENTS: &[&str] =
    &["0", "f", "no", "n", "alive", "living", "survived", "censored", "censor"];

/// Under a name with one of these, a 1 may as well mean that there was no event.
const NEGATIVE_NAMES: &[&str] = &["cens", "cnsr", "alive", "surviv", "living"];

/// The label of the event and that of a censored row, from the distinct `labels` of `column`. Either may be absent.
///
/// # Errors
/// If there are over two, or neither `positive` nor their spelling says which is the event.
pub fn event_labels(
    column: &str,
    labels: &[String],
    positive: Option<&str>,
) -> Result<(String, Option<String>), SurvivalError> {
    let listed = || labels.iter().take(5).cloned().collect();
    let keys = Vec::from_iter(labels.iter().map(|label| Matching::AsWritten.key(label)));
    let among = |words: &[&str]| keys.iter().position(|key| words.contains(&key.as_str()));
    let is_doubtful = NEGATIVE_NAMES.iter().any(|part| column.to_lowercase().contains(part))
        && among(&["0", "1", "2", "t", "f", "yes", "no", "y", "n"]).is_some();
    let event = match (positive, among(EVENTS), among(NON_EVENTS)) {
        _ if labels.len() > 2 => {
            return Err(SurvivalError::ManyValues { column: column.to_owned(), values: listed() });
        }
        (Some(positive), ..) => among(&[&Matching::AsWritten.key(positive)]),
        _ if is_doubtful => None,
        (None, None, Some(_)) if labels.len() == 1 => {
            return Err(SurvivalError::NoEvents(column.to_owned()));
        }
        // R's survival has 1 for censored and 2 for the event.
        (None, Some(one), None) if keys[one] == "1" && labels.len() == 2 => among(&["2"]),
        (None, Some(event), _) => Some(event),
        (None, None, Some(other)) => {
            Some(1 - other).filter(|&event| keys[event].parse::<f64>().is_err())
        }
        (None, None, None) => None,
    };
    let event = event.ok_or_else(|| SurvivalError::UnknownEvent {
        column: column.to_owned(),
        values: listed(),
    })?;
    Ok((labels[event].clone(), labels.get(1 - event).cloned()))
}

#[test]
fn the_usual_codes_need_no_help_and_the_others_are_asked_about() {
    let event = |column: &str, labels: &[&str], positive| {
        let labels = Vec::from_iter(labels.iter().map(|&label| label.to_owned()));
        event_labels(column, &labels, positive).ok().map(|(event, _)| event)
    };
    for labels in
        [["0", "1"], ["1", "2"], ["FALSE", "TRUE"], ["Alive", "Dead"], ["censored", "relapse"]]
    {
        assert_eq!(event("status", &labels, None).as_deref(), Some(labels[1]));
    }
    assert_eq!(event("status", &["1"], None).as_deref(), Some("1"));
    assert_eq!(event("censored", &["0", "1"], Some("0")).as_deref(), Some("0"));
    for (column, labels) in [
        ("censored", &["0", "1"][..]),
        ("CNSR", &["0", "1"]),
        ("status", &["a", "b"]),
        ("status", &["0", "2"]),
        ("status", &["0"]),
    ] {
        assert_eq!(event(column, labels, None), None);
    }
}
