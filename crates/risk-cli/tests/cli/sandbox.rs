//! An empty folder with the shipped data, to run `risk` in.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

pub const RISK: &str = env!("CARGO_BIN_EXE_risk");

pub fn in_workspace(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

pub struct Sandbox(tempfile::TempDir);

pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    pub fn new() -> Self {
        let sandbox = Self(tempfile::tempdir().unwrap());
        fs::create_dir(sandbox.path("data")).unwrap();
        for entry in in_workspace("data").read_dir().unwrap().flatten() {
            fs::copy(entry.path(), sandbox.path("data").join(entry.file_name())).unwrap();
        }
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Runs a shell `script` in which `risk` is the binary under test.
    pub fn run(&self, script: &str) -> Ran {
        let folder = Path::new(RISK).parent().unwrap().display();
        let mut shell = Command::new("sh");
        shell
            .args(["-c", script])
            .env("PATH", format!("{folder}:{}", std::env::var("PATH").unwrap()));
        let output =
            shell.env_remove("CLICOLOR_FORCE").current_dir(self.0.path()).output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert!(!stderr.contains("panicked"), "{script}: {stderr}");
        Ran { code: output.status.code(), stdout, stderr }
    }

    /// The standard output of a `script` that must succeed.
    pub fn output(&self, script: &str) -> String {
        let ran = self.run(script);
        assert_eq!(ran.code, Some(0), "{script}: {}", ran.stderr);
        ran.stdout
    }

    pub fn json(&self, script: &str) -> Value {
        serde_json::from_str(&self.output(&format!("{script} --json"))).unwrap()
    }

    /// Checks that `script` ends with `code`, no result, and all of `words` in its message.
    pub fn refuses(&self, script: &str, code: i32, words: &[&str]) {
        let ran = self.run(script);
        assert_eq!((ran.code, &*ran.stdout), (Some(code), ""), "{script}: {}", ran.stderr);
        assert!(words.iter().all(|word| ran.stderr.contains(word)), "{script}: {}", ran.stderr);
    }
}
