//! What a benchmark's result says about the machine.

use sysinfo::{CpuRefreshKind, RefreshKind, System};

/// From one of Linux's lists of `name: value`.
fn field(file: &str, name: &str) -> Option<String> {
    let text = std::fs::read_to_string(file).ok()?;
    let mut fields = text.lines().filter_map(|line| line.split_once(':'));
    fields.find(|(key, _)| key.trim() == name).map(|(_, value)| value.trim().into())
}

/// On Linux with the family and model numbers, since a virtual machine's name for its CPU says little.
pub fn cpu_name() -> String {
    let system = System::new_with_specifics(RefreshKind::nothing().with_cpu(CpuRefreshKind::nothing()));
    let first = system.as_ref().ok().and_then(|system| system.cpus().first());
    let name = first.map_or(std::env::consts::ARCH, |cpu| cpu.brand().trim());
    let numbers = field("/proc/cpuinfo", "cpu family").zip(field("/proc/cpuinfo", "model"));
    numbers.map_or(name.into(), |(family, model)| format!("{name} (family {family}, model {model})"))
}

/// In MiB, mapped files included. Linux tells the peak so far; other systems, the present size.
pub fn resident_mb() -> Option<u64> {
    if cfg!(target_os = "linux") {
        return Some(field("/proc/self/status", "VmHWM")?.strip_suffix(" kB")?.parse::<u64>().ok()? >> 10);
    }
    let (mut system, own) = (System::new().ok()?, sysinfo::get_current_pid().ok()?);
    system.refresh_processes(sysinfo::ProcessesToUpdate::Some(&[own]), false);
    Some(system.process(own)?.memory() >> 20)
}
