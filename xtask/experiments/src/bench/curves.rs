//! A sweep with curves on many rows, beside one fit of mgcv's `bam`.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use ndarray_rand::rand_distr::{Poisson, StandardNormal};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::{Timed, judge, median_of, ours};
use crate::python::output_of;
use crate::{Result, workspace};

const TARGET: f64 = 2.0;
const LEVELS: [usize; 4] = [4, 10, 20, 30];

/// Returns how many targets were missed.
pub fn run(folder: &Path, is_alone: bool) -> Result<usize> {
    let [train, test, model] =
        ["curves.csv", "curves-test.csv", "curves.json"].map(|name| folder.join(name));
    write_table(&train, 600_000, true)?;
    write_table(&test, 400_000, false)?;
    let ours = median_of(|| {
        let mut sweep = ours::command(
            "sweep",
            &train,
            "--loss poisson --exposure years --smooth auto --test 0",
        )?;
        let seconds = ours::run(sweep.arg("--model").arg(&model))?["seconds"]["solve"].as_f64();
        let scores = ours::run(
            Command::new(ours::binary()?).arg("eval").args([&model, &test]).arg("--json"),
        )?;
        let (seconds, deviance) =
            seconds.zip(scores["error"].as_f64()).ok_or("the sweep gave no figures")?;
        Ok(Timed { seconds, answer: vec![deviance], kernel: None })
    })?;
    say!("\ncurves: Poisson with exposure, 600,000 rows, 5 curved numbers and 4 text columns");
    say!(
        "  {:<28} {:>8.3} s, deviance from the truth {:.2e}",
        "risk, five folds",
        ours.seconds,
        ours.answer[0]
    );
    if is_alone {
        return Ok(0);
    }
    let mut peer = Command::new("Rscript");
    peer.arg(workspace().join("xtask/peers/bam.R")).args([&train, &test]).stderr(Stdio::null());
    let output = output_of(peer.env_remove("OPENBLAS_CORETYPE").env_remove("OPENBLAS_L2_SIZE"));
    let theirs: Timed =
        serde_json::from_slice(&output.map_err(|_| "install R with mgcv (Debian's r-cran-mgcv)")?)?;
    say!(
        "  {:<28} {:>8.3} s, deviance from the truth {:.2e}",
        "bam, one fit",
        theirs.seconds,
        theirs.answer[0]
    );
    let ratio = theirs.seconds / ours.seconds;
    Ok(judge(&format!("speed {ratio:.2}×, to reach {TARGET:.2}×"), ratio >= TARGET)?
        + judge("no worse a deviance", ours.answer[0] <= theirs.answer[0])?)
}

/// Unless it `is_noisy`, each target is its true mean. That takes a constant, and the noise, out of the deviance.
fn write_table(path: &Path, rows: usize, is_noisy: bool) -> Result {
    let mut random = ChaCha8Rng::seed_from_u64(0);
    let effects = LEVELS.map(|levels| {
        Vec::from_iter((0..levels).map(|_| 0.2 * random.sample::<f64, _>(StandardNormal)))
    });
    let mut random = ChaCha8Rng::seed_from_u64(rows as u64);
    let mut file = std::io::BufWriter::new(std::fs::File::create(path)?);
    writeln!(file, "x1,x2,x3,x4,x5,kind1,kind2,kind3,kind4,years,y")?;
    for _ in 0..rows {
        let x: [f64; 5] = random.random();
        let mut score = -2.0
            + 0.5 * (6.0 * x[0]).sin()
            + 2.0 * (x[1] - 0.5).powi(2)
            + 0.4 * (-30.0 * (x[2] - 0.3).powi(2)).exp()
            + 0.6 * x[3].sqrt()
            + 0.2 * (12.0 * x[4]).cos();
        for value in x {
            write!(file, "{value:.6},")?;
        }
        for effects in &effects {
            let level = random.random_range(0..effects.len());
            score += effects[level];
            write!(file, "k{level},")?;
        }
        let years = f64::from(random.random_range(10..=100)) / 100.0;
        let mean = years * score.exp();
        writeln!(
            file,
            "{years},{}",
            if is_noisy { random.sample(Poisson::new(mean)?) } else { mean }
        )?;
    }
    Ok(file.into_inner()?.sync_all()?)
}
