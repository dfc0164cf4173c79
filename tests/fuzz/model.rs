//! Any bytes are either a model that can be used and saved again, or refused.
#![no_main]

use risk_fit::{Model, Value};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(model) = Model::from_json(bytes) else { return };
    assert_eq!(Model::from_json(model.to_json()).unwrap().to_json(), model.to_json());
    assert_eq!(model.standardised_weights().dim(), (model.outputs().len(), model.features().len()));
    for value in [Value::Missing, Value::Number(1.0), Value::Text("Dream")] {
        let row: Vec<_> =
            model.encoding().columns.iter().map(|column| (column.name(), value)).collect();
        let _ = model.predict_named(&row);
    }
});
