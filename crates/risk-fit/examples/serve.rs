//! Serving a saved model: load it once, then predict from named values on any thread.
//!
//! `penguins.json` was saved by
//! `risk sweep data/penguins.csv --target species --features island,bill_length_mm --model …`.
#![allow(clippy::print_stdout)]

use risk_fit::{Model, Value};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let model = Model::load(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/penguins.json"))?;
    let request = [("island", Value::Text("Dream")), ("bill_length_mm", Value::Number(51.0))];
    let prediction = model.predict_named(&request)?;
    println!("{:?}, from probabilities {:.3?}", prediction.label, prediction.values);
    assert_eq!(prediction.label, Some("Chinstrap"));

    let stranger =
        model.predict_named(&[("island", "Anvers".into()), ("bill_length_mm", 36.0.into())])?;
    println!("{:?}, with values unseen in training in {:?}", stranger.label, stranger.unseen);
    assert_eq!(stranger.unseen, ["island"]);
    Ok(())
}

#[test]
fn it_runs() {
    main().unwrap();
}
