//! Reads from Linux how much CPU time and memory, and how many files, a process uses.

use std::fs;
use std::process::Child;
use std::time::Duration;

/// Linux reports CPU time in hundredths of a second.
const TICK: Duration = Duration::from_millis(10);

#[allow(dead_code, reason = "the benchmark uses the rest")]
pub trait Usage {
    fn id(&self) -> u32;

    /// Returns the user and system time of all the process's threads.
    fn cpu(&self) -> Duration {
        let stat = fs::read_to_string(format!("/proc/{}/stat", self.id())).unwrap();
        let after_name = stat.rsplit_once(") ").unwrap().1;
        TICK * after_name
            .split(' ')
            .skip(11)
            .take(2)
            .map(|ticks| ticks.parse::<u32>().unwrap())
            .sum()
    }

    /// Returns whether a thread of the process is running or waits for a core.
    fn is_running(&self) -> bool {
        let threads = fs::read_dir(format!("/proc/{}/task", self.id()))
            .unwrap()
            .flatten();
        threads
            .flat_map(|thread| fs::read_to_string(thread.path().join("stat")))
            .any(|stat| stat.contains(") R "))
    }

    fn resident_mib(&self) -> f64 {
        status_mib(self.id(), "VmRSS:")
    }

    /// Returns the largest amount of memory that was ever resident.
    fn peak_mib(&self) -> f64 {
        status_mib(self.id(), "VmHWM:")
    }

    /// Returns the peak without the program's own code, which is most of it in a debug build.
    fn peak_data_mib(&self) -> f64 {
        self.peak_mib() - status_mib(self.id(), "RssFile:")
    }

    fn open_files(&self) -> usize {
        fs::read_dir(format!("/proc/{}/fd", self.id()))
            .unwrap()
            .count()
    }
}

impl Usage for Child {
    fn id(&self) -> u32 {
        self.id()
    }
}

fn status_mib(process: u32, field: &str) -> f64 {
    let status = fs::read_to_string(format!("/proc/{process}/status")).unwrap();
    let kib = status.lines().find_map(|line| {
        line.strip_prefix(field)?
            .split_whitespace()
            .next()?
            .parse::<f64>()
            .ok()
    });
    kib.unwrap() / 1024.0
}
