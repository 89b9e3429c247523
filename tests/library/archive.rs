//! Searching folders, and keeping their index fresh and private.

use std::path::PathBuf;
use std::sync::Arc;

use ruki::Cancel;
use ruki::archive::{Archive, ArchiveOptions, Contents, Passage};

/// A folder of documents, and a cache beside it.
pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn new<C: AsRef<[u8]>>(files: impl IntoIterator<Item = (impl AsRef<str>, C)>) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        files.into_iter().for_each(|(name, content)| folder.write(name.as_ref(), content));
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join("kb").join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
    }

    pub fn open_with(&self, options: ArchiveOptions) -> Arc<Archive> {
        Arc::new(
            Archive::open(&[self.path("")], ArchiveOptions { cache: Some(self.0.path().join("cache")), ..options })
                .unwrap(),
        )
    }

    pub fn open(&self) -> Arc<Archive> {
        self.open_with(ArchiveOptions::default())
    }

    pub fn contents(&self) -> Contents {
        self.open().refresh(&Cancel::default()).unwrap().contents()
    }

    pub fn search(&self, query: &str) -> Vec<Passage> {
        self.open().refresh(&Cancel::default()).unwrap().search(query, 10).unwrap().hits
    }

    #[track_caller]
    pub fn best(&self, query: &str) -> Passage {
        self.search(query).into_iter().next().unwrap_or_else(|| panic!("no hit for {query}: {:?}", self.contents()))
    }

    fn cached_files(&self) -> Vec<PathBuf> {
        let all = walkdir::WalkDir::new(self.0.path().join("cache")).into_iter().flatten();
        all.map(walkdir::DirEntry::into_path).filter(|path| path.is_file()).collect()
    }

    fn cache_holds(&self, word: &str) -> bool {
        self.cached_files()
            .iter()
            .any(|path| std::fs::read(path).unwrap().windows(word.len()).any(|bytes| bytes == word.as_bytes()))
    }
}

pub fn invoices() -> Folder {
    let invoice = |number: usize| {
        let (customer, total) = if number == 20417 {
            ("Okonkwo", "1,284.50".into())
        } else {
            ("Lindqvist", format!("{}.00", number % 977))
        };
        (
            format!("{}.txt", number * 7 % 1009),
            format!("Invoice INV-{number}\n\nCustomer: {customer}\n\nTotal: {total} euros\n"),
        )
    };
    Folder::new((20300..20500).map(invoice))
}

#[test]
fn an_exact_number_or_name_comes_first() {
    let folder = invoices();
    for query in ["INV-20417", "Okonkwo", "total of invoice inv-20417"] {
        assert_eq!(folder.best(query).path, format!("{}.txt", 20417 * 7 % 1009), "{query}");
    }
}

#[test]
fn a_persons_card_comes_before_the_papers_that_name_her() {
    let card = "# Ines Valk\nBorn: 9 February 1951, Tartu\nHeight: 169 cm\nOccupation: cartographer";
    let letter =
        "Dear Ines,\n\nThank you for the oil, which came unbroken, and for the map that you drew of the old harbour.";
    let bill = |at: usize| (format!("{at}.txt"), "To: Ines Valk\nWork: slates\nTotal: 90 euros");
    let folder = Folder::new((0..5).map(bill).chain([("card.md".into(), card), ("letter.txt".into(), letter)]));
    for query in ["How tall is Ines Valk?", "What is Ines Valk's job?", "Whom does Ines know?"] {
        assert_eq!(folder.best(query).path, "card.md", "{query}");
    }
}

#[test]
fn a_paragraph_gains_little_by_repeating_its_title() {
    let life =
        "# Ines Maria Valk\n\nInes Maria Valk drew maps.\n\nShe was born in Tartu, in the cold winter after the war.";
    let folder = Folder::new([("1.md", life), ("2.md", "Born to run."), ("3.md", "A star is born.")]);
    assert_eq!(folder.best("Where was Ines Maria Valk born?").place.line, 5);
}

#[test]
fn text_is_found_in_any_encoding_and_script() {
    let (russian, chinese) =
        ("Николай Гумилёв родился в Кронштадте, в семье корабельного врача.\r\n", "合同到期日是三月五日");
    let utf16 = |text: &str| [0xfeff].into_iter().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect();
    let older = russian.replace('ё', "е");
    for (name, bytes, query) in [
        ("a.TXT", encoding_rs::WINDOWS_1251.encode(russian).0.into_owned(), "Гумилева"),
        ("a.txt", encoding_rs::KOI8_R.encode(&older).0.into_owned(), "ГУМИЛЁВЫМ"),
        ("a.md", format!("\u{feff}{russian}").into(), "кронштадт"),
        ("a.txt", utf16(russian), "врач"),
        ("a.txt", chinese.into(), "到期"),
        ("a.txt", utf16(chinese), "到期"),
        ("a.txt", "Herr Mu\u{308}ller".into(), "Müller"),
        ("lease-2024.txt", "Nothing here says what this is.".into(), "lease"),
    ] {
        assert_eq!(Folder::new([(name, bytes)]).best(query).place.line, 1);
    }
}

#[test]
fn every_search_sees_the_folder_as_it_is_and_deleted_text_leaves_the_index() {
    let folder = Folder::new([("rent.md", "rent is 900"), ("secret.md", "zqxwombatvk")]);
    assert!(folder.best("rent").text == "rent is 900" && folder.cache_holds("zqxwombatvk"));
    folder.write("rent.md", "rent is 950");
    folder.write("new/keys.md", "the keys");
    std::fs::remove_file(folder.path("secret.md")).unwrap();
    assert_eq!((&*folder.best("rent").text, &*folder.best("keys").path), ("rent is 950", "new/keys.md"));
    assert!(
        folder.search("zqxwombatvk").is_empty() && !folder.cache_holds("zqxwombatvk") && !folder.cache_holds("is 900")
    );
    assert_eq!(ruki::archive::forget(&folder.path(""), &folder.0.path().join("cache")).unwrap(), 1);
    assert!(!folder.cache_holds("rent"));
}

#[test]
fn a_missing_folder_is_an_error_and_keeps_its_index() {
    let folder = Folder::new([("a.md", "quokka")]);
    let archive = folder.open();
    archive.refresh(&Cancel::default()).unwrap();
    std::fs::rename(folder.path(""), folder.0.path().join("away")).unwrap();
    assert!(archive.refresh(&Cancel::default()).is_err() && folder.cache_holds("quokka"));
}

#[test]
fn a_damaged_index_rebuilds_itself_and_threads_can_share_one() {
    let folder = Folder::new([("a.md", "quokka")]);
    std::thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(|| folder.best("quokka"))));
    for ending in ["manifest.json", "meta.json", ".store", ".term"] {
        let file = folder.cached_files().into_iter().find(|path| path.to_string_lossy().ends_with(ending)).unwrap();
        std::fs::write(file, "").unwrap();
        assert_eq!(folder.search("quokka").len(), 1, "{ending}");
    }
}

#[cfg(unix)]
#[test]
fn nothing_hidden_or_outside_is_read_and_the_index_is_private() {
    use std::os::unix::fs::PermissionsExt;

    let folder = Folder::new([
        ("a.md", "open"),
        (".git/b.md", "quokka"),
        ("../outside/c.md", "quokka"),
        (".d.pdf.icloud", "quokka"),
    ]);
    std::os::unix::fs::symlink("../outside", folder.path("linked")).unwrap();
    std::os::unix::fs::symlink("../outside/c.md", folder.path("c.md")).unwrap();
    let reasons: Vec<_> = folder.contents().skipped.into_iter().map(|file| file.reason).collect();
    assert!(folder.search("quokka").is_empty() && reasons.len() == 3 && reasons[0].contains("cloud"), "{reasons:?}");
    assert_eq!(folder.0.path().join("cache").metadata().unwrap().permissions().mode() & 0o077, 0);
}

/// `RUKI_EMBEDDING_MODEL` is the folder that `ruki pull minilm` prints.
#[test]
#[ignore = "needs RUKI_EMBEDDING_MODEL"]
fn a_question_finds_a_note_in_another_language() {
    let folder = Folder::new([
        ("1.md", "Запасной ключ от дачи висит за бочкой с водой."),
        ("2.md", "Бабушка пекла пирог с яблоками по воскресеньям."),
        ("3.md", "The lease on the garage ends in March."),
    ]);
    let options = ArchiveOptions {
        embedding_model: Some(std::env::var("RUKI_EMBEDDING_MODEL").unwrap().into()),
        ..Default::default()
    };
    let best = |query| {
        folder
            .open_with(options.clone())
            .refresh(&Cancel::default())
            .unwrap()
            .search(query, 1)
            .unwrap()
            .hits
            .remove(0)
            .path
    };
    assert_eq!(
        ["Where is the spare key?", "What did granny bake?", "Quand se termine le bail ?"].map(best),
        ["1.md", "2.md", "3.md"]
    );
    let vectors =
        || folder.cached_files().iter().find(|path| path.ends_with("vectors-1.bin")).unwrap().metadata().unwrap().len();
    let before = vectors();
    std::fs::remove_file(folder.path("1.md")).unwrap();
    folder.contents();
    assert_eq!(vectors() * 3, before * 2);
}
