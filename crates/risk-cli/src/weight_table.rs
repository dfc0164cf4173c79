//! A model's weights against each column's most common level, as CSV or JSON.

use risk_data::spreadsheet_text;
use risk_fit::WeightRow;
use serde_json::{Value, json};

use crate::listing::Explanation;
use crate::words;

impl Explanation<'_> {
    /// One record for each row of the model's table that `is_wanted`, and each output.
    pub fn records(self, is_wanted: fn(&WeightRow) -> bool) -> impl Iterator<Item = Value> {
        let rows = self.model.weight_table().into_iter().filter(is_wanted);
        rows.flat_map(move |row| {
            (0..row.changes.len()).map(move |output| self.record(&row, output))
        })
    }

    fn record(self, row: &WeightRow, output: usize) -> Value {
        let model = self.model;
        let column = row.column.map(|column| model.encoding().columns[column].name());
        let name = row.feature.map_or("(base)", |feature| &model.features()[feature]);
        let mut record = json!({"column": column.unwrap_or(name), "level": row.level.or(row.is_missing.then_some("(missing)"))});
        let mut add = |name: &str, value: Value| record[name.replace(' ', "_")] = value;
        if model.outputs().len() > 1 {
            add("output", json!(model.outputs()[output]));
        }
        add("is_base", json!(row.is_reference));
        add("effect", json!(row.changes[output]));
        if let Some(ratio) = words::ratio_name(model) {
            add(ratio, json!(row.changes[output].exp()));
        }
        add("rows", json!(row.rows));
        if let Some(amount) = words::amount_name(model) {
            add(amount, json!(row.amount));
        }
        if let Some(shares) = self.kept_shares {
            add("kept_share", json!(row.feature.map(|feature| shares[feature])));
        }
        record
    }

    pub fn csv(self) -> Result<String, csv::Error> {
        let mut writer = csv::Writer::from_writer(Vec::new());
        for (position, record) in self.records(|_| true).enumerate() {
            let fields = record.as_object().into_iter().flatten();
            if position == 0 {
                writer.write_record(fields.clone().map(|(name, _)| name))?;
            }
            writer.write_record(fields.map(|(_, value)| match value {
                Value::String(text) => spreadsheet_text(text).into_owned(),
                Value::Null => String::new(),
                other => other.to_string(),
            }))?;
        }
        writer.flush()?;
        Ok(String::from_utf8_lossy(writer.get_ref()).into_owned())
    }
}
