//! The `risk` command.

fn main() -> std::process::ExitCode {
    risk_cli::run(std::env::args_os().skip(1).collect()).into()
}
