//! What a result needs to say about the machine. Only Linux is asked; elsewhere these are `None`.

fn field(file: &str, name: &str) -> Option<String> {
    let text = std::fs::read_to_string(file).ok()?;
    text.lines()
        .filter_map(|line| line.split_once(':'))
        .find(|(key, _)| key.trim() == name)
        .map(|(_, value)| value.trim().into())
}

/// With the family and model numbers, since a virtual machine's name for its CPU says little.
pub fn cpu_name() -> Option<String> {
    let [name, family, model] = ["model name", "cpu family", "model"].map(|name| field("/proc/cpuinfo", name));
    Some(format!("{} (family {}, model {})", name?, family?, model?))
}

/// The most memory that this process has had resident, mapped files included, in MiB.
pub fn peak_rss_mb() -> Option<u64> {
    Some(field("/proc/self/status", "VmHWM")?.strip_suffix(" kB")?.parse::<u64>().ok()? / 1024)
}
