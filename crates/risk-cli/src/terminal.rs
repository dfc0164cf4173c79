//! Standard output and standard error. Styles are dropped off a terminal, and under NO_COLOR.

use std::io::{self, BufWriter, Write};
use std::time::Duration;

use anstyle::{AnsiColor, Style};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use risk_report::inert;

/// Quicker work shows no progress bar.
const PROGRESS_DELAY: Duration = Duration::from_secs(1);

pub fn print(text: &str) -> io::Result<()> {
    let mut stdout = anstream::stdout().lock();
    stdout.write_all(text.as_bytes())?;
    stdout.flush()
}

/// Writes `text` to standard error, where a failure has nowhere to be reported.
pub fn print_aside(text: &str) {
    let _ = anstream::stderr().write_all(text.as_bytes());
}

pub fn print_json(value: &serde_json::Value) -> io::Result<()> {
    let mut stdout = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    serde_json::to_writer_pretty(&mut stdout, value)?;
    writeln!(stdout)?;
    stdout.flush()
}

pub fn notices(notices: &[String]) {
    for notice in notices {
        say(AnsiColor::Yellow, "note", notice);
    }
}

pub fn error(message: &str, advice: Option<&str>) {
    say(AnsiColor::Red, "error", message);
    if let Some(advice) = advice {
        say(AnsiColor::Cyan, "help", advice);
    }
}

fn say(colour: AnsiColor, label: &str, message: &str) {
    let style = Style::new().bold().fg_color(Some(colour.into()));
    print_aside(&format!("{style}{label}:{style:#} {}\n", inert(message)));
}

/// A bar on standard error, if that is a terminal and the work takes over a second.
#[derive(Clone)]
pub struct Progress(ProgressBar);

impl Progress {
    pub fn start() -> Self {
        let style = ProgressStyle::with_template(
            "{spinner} {msg} [{bar:30}] {percent}% {elapsed}, about {eta} left",
        );
        let bar = ProgressBar::hidden()
            .with_style(style.expect("a valid template").progress_chars("=> "))
            .with_finish(ProgressFinish::AndClear);
        let waiting = bar.downgrade();
        std::thread::spawn(move || {
            std::thread::sleep(PROGRESS_DELAY);
            if let Some(bar) = waiting.upgrade().filter(|bar| !bar.is_finished()) {
                bar.set_draw_target(ProgressDrawTarget::stderr());
                bar.enable_steady_tick(Duration::from_millis(120));
            }
        });
        Self(bar)
    }

    pub fn show(&self, stage: &'static str, done: u64, total: u64) {
        if self.0.message() != stage {
            self.0.set_message(stage);
            self.0.reset_eta();
        }
        self.0.update(|state| {
            state.set_len(total);
            state.set_pos(done);
        });
    }

    pub fn clear(&self) {
        self.0.finish_and_clear();
    }
}
