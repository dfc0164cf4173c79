//! Exposure, relativities and decisions, as an analyst meets them.

use crate::sandbox::Sandbox;

#[test]
fn a_weight_table_has_the_ratios_of_the_claim_rates() {
    let sandbox = Sandbox::new();
    // 6 claims in 12 years, and 3 in 1.5.
    sandbox.write("t.csv", "zone,years,claims\na,4,1\na,4,3\na,4,2\n=b,1,1\n=b,0.5,2\n");
    sandbox.output("risk fit t.csv --target claims --loss poisson --exposure years --lambda 0 --weight-table w.csv");
    let table = sandbox.read("w.csv");
    let rows: Vec<Vec<&str>> = table.lines().map(|line| line.split(',').collect()).collect();
    assert_eq!(
        rows[0][..7],
        ["column", "level", "is_base", "effect", "relativity", "rows", "exposure"]
    );
    let of_intervals = "standard_error,low,high,relativity_low,relativity_high,p_value,no_interval";
    assert_eq!(rows[0][7..].join(","), of_intervals);
    // A spreadsheet must not take a level for a formula.
    assert_eq!((rows[2][1], &rows[2][5..7]), ("'=b", &["2", "1.5"][..]));
    for (row, relativity) in rows[1..].iter().zip([0.5, 4.0, 1.0]) {
        assert!((row[4].parse::<f64>().unwrap() - relativity).abs() < 1e-6, "{table}");
    }
}

#[test]
fn a_value_out_of_range_is_named_by_its_line() {
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", "x,years,y\n1,1,2\n2,0,3\n3,1,0\n");
    let fit = "risk fit t.csv --target y --lambda 1";
    sandbox.refuses(&format!("{fit} --loss poisson --exposure years"), 1, &["line 3", "years"]);
    sandbox.refuses(&format!("{fit} --loss gamma"), 1, &["line 4", "\"y\""]);
}

#[test]
fn a_rare_class_is_never_summed_up_by_accuracy() {
    let sandbox = Sandbox::new();
    let row = |row: usize| {
        format!(
            "{},{}\n",
            row % 50,
            if row % 50 > 40 && row.is_multiple_of(3) { "bad" } else { "good" }
        )
    };
    sandbox.write("t.csv", "x,loan\n".to_owned() + &(0..1500).map(row).collect::<String>());
    let said = sandbox.output("risk sweep t.csv --target loan --positive bad --threshold balanced");
    let said = said.replace('\n', " ");
    assert!(said.contains("Test AUC") && said.contains("catches 100.0%"), "{said}");
}

#[test]
fn a_curve_is_listed_at_values_and_a_flag_for_one_unit() {
    let sandbox = Sandbox::new();
    // The rate doubles from 20 to 40 and then stays level, and the rare flag triples it.
    let row = |row: usize| {
        let (age, flag) = (20 + row % 41, usize::from(row % 100 == 7));
        format!(
            "{age},{flag},{}\n",
            (1.0 + (age.min(40) - 20) as f64 / 20.0) * (1 + 2 * flag) as f64
        )
    };
    sandbox.write("t.csv", "age,flag,y\n".to_owned() + &(0..4100).map(row).collect::<String>());
    let fit = "risk fit t.csv --target y --loss gamma --smooth age --base age=20 --lambda 1e-7";
    let said = sandbox.output(&format!("{fit} --all-weights --weight-table w.csv"));
    let ratio = |name: &str| -> f64 {
        let line = said.lines().rfind(|line| line.starts_with(&format!("{name} "))).unwrap();
        line.split_whitespace().nth(2).unwrap().parse().unwrap()
    };
    assert!((ratio("age=60") - 2.0).abs() < 0.01 && (ratio("flag") - 3.0).abs() < 0.01, "{said}");
    assert!(!(said + &sandbox.read("w.csv")).contains(":curve"));
}

#[test]
fn eval_says_when_it_leaves_out_the_weights_that_a_model_was_fitted_with() {
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", "x,w,y\n1,1,2\n2,5,3\n3,1,7\n4,2,6\n");
    sandbox.output("risk fit t.csv --target y --row-weights w --lambda 1 --model m.json");
    let says_so = |flags: &str| {
        sandbox.output(&format!("risk eval m.json t.csv --json{flags}")).contains("every row alike")
    };
    assert!(says_so("") && !says_so(" --row-weights w"));
}
