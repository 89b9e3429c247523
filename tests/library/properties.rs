//! Seeded properties, and fuzzing of the parsers that ruki has written. `PROPTEST_CASES=20000
//! PROPTEST_RNG_SEED=7 cargo test --test library properties` looks further.

use std::sync::LazyLock;
use std::time::Duration;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use ruki::kernels::{Backend, Cpu};
use ruki::message::{Kind, Place, Source, ToolOutput, ToolSpec};
use ruki::model::Transformer;
use ruki::model::random::RandomModel;
use ruki::tools::{Context, Tool, Toolbox, calculate, get_time};
use ruki::weights::Gguf;
use ruki::{Agent, Cancel, Event, Model, ModelOptions, Options, Progress, Script};
use serde_json::{Value, json};

use crate::dialects::families;
use crate::families::{FLOATS, distance};
use crate::forward::write;
use crate::support::*;

fn seeded(cases: u32) -> ProptestConfig {
    let usual = ProptestConfig { failure_persistence: None, ..ProptestConfig::default() };
    if std::env::var_os("PROPTEST_CASES").is_some() {
        return usual;
    }
    ProptestConfig { cases, rng_seed: RngSeed::Fixed(1), ..usual }
}

/// Texts strung together from these pieces, which are separated by `|`.
fn soup(pieces: &'static str, most: usize) -> impl Strategy<Value = String> {
    vec(select(Vec::from_iter(pieces.split('|'))), 0..most).prop_map(|pieces| pieces.concat())
}

const PROSE: &str = "The fee| was |176| cm|1,284.50|0|00|.|. |,| |\n|\"|«|»|“|5 March 2024|May |2024-03-05|/|Gumilev|İ|ẞ|щука|ё|\
    (|)|—|$|%|: |not found|Sentence:| times |twice the|what is |-|^|'|1. |Dr. |\u{a0}|99999999999999999999|Open |Quote the clause on ";
#[cfg(feature = "archive")]
const NOTES: &str =
    "\n|\n\n|\n- |\n  - |\n1. |\n2) |\n## |[x] |[ ] |• |— |jobs|mow|щука|İ| |\u{a0}|:|.|3 May|list|Also |JAM";
const SUMS: &str = "a |half |of |the |3rd |twenty-|two |hundred |million |and |, |5 |-1.5 |(|) |% |times |plus |to |in |how many |\
    root |power |Mb |°c |degrees |сто |часах |в |İ|{0}|!|sum |1,2,3";
const CALLS: &str = "<tool_call>|</tool_call>|<think>|</think>|[|]|{|}|{\"name\": \"echo\"|, \"arguments\": |, \"parameters\": |\
    {\"text\": \"|\"|\\|\\u|щ|\n| |, |; |```|Hello|<function=echo>\n|<parameter=text>\n|\n</parameter>\n|</function>";

/// Gives these excerpts.
fn look_up(text: &str) -> Tool {
    let sources = vec![Source { path: "a.md".into(), place: Place::at(1), quote: text.into(), ..Source::default() }];
    let output = ToolOutput { kind: Kind::Excerpts, sources, ..ToolOutput::text(text) };
    Tool::new(ToolSpec::new("look", "", Value::Null), move |_, _| output.clone()).read_only().local()
}

fn model_file(architecture: &'static str) -> (tempfile::TempDir, std::path::PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let path = write(&RandomModel { layers: 2, ..crate::devices::small(architecture) }, folder.path());
    (folder, path)
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn any_appends_rewinds_and_cancels_equal_a_fresh_run(
        architecture in select(vec!["llama", "gemma3", "qwen35"]),
        steps in vec((vec(0..250u32, 1..40), any::<Index>(), proptest::option::of(0..4000u64)), 1..6),
    ) {
        let (_folder, path) = model_file(architecture);
        let backend = Backend::cpu(Cpu::Auto, 1).unwrap();
        let engine = Transformer::load(&Gguf::open(&path).unwrap(), backend, None, &Progress::default()).unwrap();
        let (mut cache, mut held) = (engine.new_cache(), Vec::new());
        for (tokens, kept, cancel_after) in steps {
            held.truncate(cache.rewind(kept.index(2 * held.len() + 1)));
            let cancel = Cancel::default();
            let _ = std::thread::scope(|scope| {
                scope.spawn(|| cancel_after.inspect(|micros| {
                    std::thread::sleep(Duration::from_micros(*micros));
                    cancel.cancel();
                }));
                engine.forward(&tokens, &mut cache, 1, &cancel)
            });
            held.extend(tokens);
            held.truncate(cache.position());
        }
        let actual = engine.forward(&[1], &mut cache, 1, &Cancel::default()).unwrap();
        held.push(1);
        let expected = engine.forward(&held, &mut engine.new_cache(), 1, &Cancel::default()).unwrap();
        prop_assert!(distance(&actual, &expected) < FLOATS);
    }

    #[test]
    fn any_split_of_a_reply_parses_alike(
        family in any::<Index>(),
        before in soup("Hello| |\n|щ|<|<tool|{|.", 5),
        text in soup(CALLS, 5).prop_filter("this ends an XML value", |text| !text.contains("</parameter>")),
        cuts in vec(1..9usize, 40),
    ) {
        let family = family.get(&families()).clone();
        let written = format!("{before}\n{}", family.write(&[["echo", "text", &text]])).into_bytes();
        let mut rest = &written[..];
        let pieces = Vec::from_iter(cuts.iter().map_while(|len| rest.split_off(..*len)));
        let [bytewise, split] = [Vec::new(), pieces].map(|pieces| {
            let model = family.model(Script::new([&written[..], b"Done."]).with_tokens(pieces));
            ask(&mut Agent::new(&model, Toolbox::new([echo()]).unwrap(), Options::default()).unwrap(), "Go on.").0
        });
        prop_assert_eq!(&bytewise.calls[0].arguments, &json!({"text": text}));
        prop_assert_eq!((bytewise.text, bytewise.calls), (split.text, split.calls));
    }

    #[test]
    fn any_reply_at_all_ends_in_an_answer(family in any::<Index>(), reply in soup(CALLS, 14)) {
        let options = Options { max_tokens: 300, ..Options::default() };
        let answer = ask(&mut family.get(&families()).agent(&[&reply], [echo()], options), "Go on.").0;
        prop_assert!(answer.calls.iter().all(|call| call.name == "echo"));
    }

    #[test]
    fn grounding_never_changes_a_figure_that_its_source_holds(
        figures in vec((1..100_000u32, 0..100u32, select(vec!["cm", "kg", "euros", "people"])), 1..5),
        (chosen, style) in (any::<Index>(), 0..3),
    ) {
        let line = |(whole, cents, unit): &(u32, u32, &str)| format!("The total was {whole}.{cents:02} {unit}.\n");
        let (whole, cents, unit) = chosen.get(&figures);
        let grouped = |mark| if *whole < 1000 { whole.to_string() } else { format!("{}{mark}{:03}", whole / 1000, whole % 1000) };
        let reply = match style {
            0 => format!("The total was {whole}.{cents:02} {unit}."),
            1 => format!("It came to {}.{cents:02} {unit} in all.", grouped(",")),
            _ => format!("The total was {},{cents:02} {unit}.", grouped(" ")),
        };
        let source = look_up(&String::from_iter(figures.iter().map(line)));
        let answer = play(&[&call("look", "{}"), &reply], [source], Options::default());
        prop_assert_eq!((answer.text, answer.unsupported), (reply, Vec::<String>::new()));
    }

    #[test]
    fn grounding_and_routing_take_any_text(question in soup(PROSE, 9), source in soup(PROSE, 20), reply in soup(PROSE, 14)) {
        let (script, tools) = (Script::new([call("look", "{}"), reply]), [look_up(&source), calculate(), get_time()]);
        let answer = ask(&mut anticipating(script, tools, Options::default()), &format!("{question}?")).0;
        prop_assert!(answer.sources.iter().all(|cited| source.contains(&cited.quote)));
        Toolbox::new([calculate()]).unwrap().call("calculate", &json!({"expression": question}), &Context::default());
    }

    #[test]
    fn a_calculation_that_is_read_off_never_fails(question in soup(SUMS, 7)) {
        let options = Options { max_tokens: 8, ..Options::default() };
        let mut agent = anticipating(Script::new(["Done."; 2]), [calculate()], options);
        let (answer, events) = ask(&mut agent, &format!("{question}?"));
        prop_assert!(!events.iter().any(|event| matches!(event, Event::Anticipated)) || !answer.calls[0].error);
    }
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn a_model_with_a_damaged_header_runs_or_is_refused(
        architecture in 0..2usize,
        changes in vec((any::<Index>(), prop_oneof![any::<u8>(), 0..9u8]), 1..4),
    ) {
        static WHOLE: LazyLock<[Vec<u8>; 2]> =
            LazyLock::new(|| ["gemma3", "qwen35"].map(|name| std::fs::read(&model_file(name).1).unwrap()));
        let (mut bytes, file) = (WHOLE[architecture].clone(), tempfile::NamedTempFile::new().unwrap());
        let header = bytes.windows(6).rposition(|window| window == b"weight").unwrap() + 40;
        changes.into_iter().for_each(|(at, byte)| bytes[at.index(header)] = byte);
        std::fs::write(&file, bytes).unwrap();
        let run = || {
            let model = Model::load(&file, &ModelOptions { threads: Some(1), ..ModelOptions::default() })?;
            let options = Options { max_tokens: 2, as_ruki: false, ..Options::default() };
            Agent::new(&model, Toolbox::default(), options)?.ask("Hi", |_| {})
        };
        prop_assert!(run().err().is_none_or(|error| error.to_string().lines().count() == 1));
    }
}

#[cfg(feature = "archive")]
mod archives {
    use super::*;
    use crate::archive::Folder;

    const FILES: &str = "\n|\r|\r\n| |# |## A|```|\\||-|--|:|,|;|\t|\"|щ|a|1|sep=|{|}|[|]|\"k\":|\\|{\\rtf1 |\\u-9|\\uc9 |\\'f9|\
        \\cell |\\row |\\intbl |\\par |\\fcharset204 |\\bin99 |<table>|<tr>|<td colspan=\"99999\">|<td>|</td>|</tr>|</table>|<h1>|\
        <p>|</p>|&amp;|From a\n|Subject: a\n|Content-Type: text/html\n|\0|\u{feff}";

    proptest! {
        #![proptest_config(seeded(200))]

        #[test]
        fn no_reader_fails_on_any_file(text in soup(FILES, 40)) {
            // The pieces cannot hold a bar.
            let text = text.replace('\\', if text.len() % 2 == 0 { "|" } else { "\\" });
            for (extension, start, end) in [
                ("md", "", ""), ("csv", "", ""), ("json", "", ""), ("html", "", ""), ("eml", "", ""), ("mbox", "", ""),
                ("rtf", "{\\rtf1 ", "}}}}"), ("fb2", "<a>", "</a>"),
            ] {
                let reading = ruki::archive::help_read(extension, [start, &text, end].concat().as_bytes());
                prop_assert!(!reading.contains("its reader failed"), "{extension}");
            }
        }
    }

    const CELLS: &str =
        ";|;|;|\n|\n|Food|Total|yes|1|0|-2,5|1.200|(3)|$|EUR|99999999999999999999999999999|31.12.9999|1/2/26|İ|: ";
    const QUERIES: &str = "how much |how many |who |did i spend |total |average |highest |most |by |month |kind |food |not |and |\
        over |5 |in |may |to |2026 |last year |31 february |сколько |самый |с |paid |@month+";

    proptest! {
        #![proptest_config(seeded(24))]

        #[test]
        fn no_table_and_no_question_crash_a_reckoning(cells in soup(CELLS, 30), questions in vec(soup(QUERIES, 7), 20)) {
            let folder = Folder::new([("a.csv", format!("Date;Kind;Amount;Paid\n1.5.2026;Food;1;no\n2.5.2026;Tea;2;yes\n{cells}"))]);
            let tools = Toolbox::new(ruki::tools::archive_tools(&folder.open())).unwrap();
            for question in questions {
                let output = tools.call("query_table", &json!({"question": question}), &Context::default());
                prop_assert!(!output.error, "{question}: {}", output.text);
            }
        }

        #[test]
        fn a_look_up_cites_only_what_a_file_holds(text in soup(PROSE, 40), asked in soup(PROSE, 5), reply in soup(PROSE, 9)) {
            let text = format!("{asked} {text}");
            let folder = Folder::new([("a.txt", &text)]);
            let tools = ruki::tools::archive_tools(&folder.open());
            let answer = ask(&mut anticipating(Script::new([reply]), tools, Options::default()), &format!("{asked}?")).0;
            prop_assert!(answer.calls.iter().all(|call| !call.result.contains("crashed")));
            prop_assert!(answer.sources.iter().flat_map(|source| source.quote.lines()).all(|line| text.contains(line)));
        }
    }
}

#[cfg(feature = "archive")]
proptest! {
    #![proptest_config(seeded(8))]

    #[test]
    fn a_quoted_list_or_entry_stands_at_the_lines_that_are_cited(text in soup(NOTES, 40)) {
        let text = format!("Jobs:\n- [ ] mow\n- щука{text}");
        let (folder, lines) = (crate::archive::Folder::new([("jobs.md", &text)]), Vec::from_iter(text.lines()));
        for question in ["Which jobs are left?", "What are the jobs?", "When did I mow?", "Who likes щука?"] {
            for Source { place, quote, .. } in crate::answers::run(&folder, question, &[" mow\nSentence: Mow."]).0.sources {
                let cited = Vec::from_iter(lines[place.line - 1..place.end_line].iter().map(|line| line.trim_end()));
                prop_assert!(cited.join("\n").contains(&quote), "{question} {quote:?} {cited:?}");
            }
        }
    }
}
