use ruki::{kernels::*, model::*, weights::*, *};
use std::time::Instant;
fn main() {
    let a: Vec<String> = std::env::args().collect();
    if a[1] == "convert" {
        convert(a[2].as_ref(), a[3].as_ref(), 2, &Progress::default()).unwrap();
        return;
    }
    let t = Instant::now();
    let f = Gguf::open(a[1].as_ref()).unwrap();
    eprintln!("gguf {:?}", t.elapsed());
    let tk = tokenizer::Tokenizer::from_gguf(&f).unwrap();
    eprintln!("tok {:?}", t.elapsed());
    let cpu = <Cpu as clap::ValueEnum>::from_str(&a[2], true).unwrap();
    let m =
        Transformer::load(&f, Backend::cpu(cpu, 2).unwrap(), store::cache_folder().as_deref(), &Progress::default())
            .unwrap();
    eprintln!("load {:?}", t.elapsed());
    let c = Cancel::default();
    let mut kv = m.new_cache().unwrap();
    if a[3] == "ppl" {
        let toks = tk.encode(&std::fs::read_to_string(&a[4]).unwrap()).unwrap();
        let (mut s, mut n) = (0.0, 0.0);
        for w in toks.chunks_exact(512) {
            kv.rewind(0);
            for (l, t) in m.forward(&w[..511], &mut kv, 256, &c).unwrap().iter().zip(&w[256..]) {
                s += l.iter().map(|x| (*x as f64).exp()).sum::<f64>().ln() - l[*t as usize] as f64;
                n += 1.0;
            }
        }
        println!("ppl {} {n}", (s / n).exp());
        return;
    }
    let toks: Vec<u32> = (0..5000).map(|i| 100 + i * 7919 % 40000).collect();
    m.forward(&toks[..1], &mut kv, 1, &c).unwrap();
    kv.rewind(0);
    eprintln!("first {:?}", t.elapsed());
    let depth: usize = a[3].parse().unwrap();
    for ch in toks[..depth].chunks(512) {
        m.forward(ch, &mut kv, 0, &c).unwrap();
    }
    for n in &a[4..] {
        let n: usize = n.parse().unwrap();
        let mut v: Vec<f64> = (0..(if n == 1 {
            101
        } else if n < 33 {
            21
        } else {
            5
        }))
            .map(|_| {
                kv.rewind(depth);
                let t = Instant::now();
                m.forward(&toks[..n], &mut kv, if n <= 8 { n } else { 1 }, &c).unwrap();
                t.elapsed().as_secs_f64()
            })
            .collect();
        v.sort_by(f64::total_cmp);
        let md = v[v.len() / 2];
        print!("{n}: {:.2}ms {:.1}/s | ", md * 1e3, n as f64 / md);
    }
    println!();
}
