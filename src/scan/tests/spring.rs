//! Spring Data Datastore: derived finders, `@Query`, and the sorts that callers pass.

use super::{TestApplication, check, dedent};

const BOOK: &str = r#"
    --- shop/Book.java
    package shop;
    import com.google.cloud.spring.data.datastore.core.mapping.*;
    @Entity(name = Kinds.BOOKS)
    class Book extends Stamped {
        @Id Long id;
        @Field(name = "s") String shelf;
        String origin, description;
        long price;
        boolean signed;
        @Unindexed String blurb;
        Address printer;
    }
    --- shop/Stamped.java
    package shop;
    class Stamped { java.time.Instant added; }
    --- shop/Address.java
    package shop;
    record Address(@Field(name = "c") String city) {}
    --- shop/Kinds.java
    package shop;
    class Kinds { static final String BOOKS = "books"; }
    "#;

/// Makes a repository of books with these methods, and then any other files.
fn books(methods: &str, other_files: &str) -> String {
    let start = "--- shop/Books.java\npackage shop;\n\
        import com.google.cloud.spring.data.datastore.repository.DatastoreRepository;\n\
        interface Books extends DatastoreRepository<Book, Long> {";
    format!("{}{start}{}}}\n{}", dedent(BOOK), dedent(methods), dedent(other_files))
}

#[test]
fn a_finders_name_is_its_query() {
    let methods = "
        List<Book> findByShelfAndPriceLessThanEqualOrderByPriceDescAdded(String shelf, long most);
        Book findTop3ByOriginIsNullOrderByDescription();
        List<Book> findAllByOrderByIdDesc();
        long countByPrinterCityIsNot(String city);
        boolean existsByPrinter_City(String city);
        List<Book> readByBlurb(String blurb);
        Optional<Book> findById(Long id);
        default Book first() { return null; }
        ";
    check(
        &books(methods, ""),
        "
        SELECT * FROM books WHERE s = @s AND price <= @price_to ORDER BY price DESC, added

        SELECT * FROM books WHERE origin = NULL ORDER BY description LIMIT 3

        SELECT * FROM books ORDER BY __key__ DESC

        SELECT __key__ FROM books WHERE printer.c != @printer_c_not

        SELECT __key__ FROM books WHERE printer.c = @printer_c LIMIT 1

        SELECT * FROM books WHERE blurb = @blurb
        unindexed: blurb
        ",
    );
}

#[test]
fn an_interface_of_getters_is_a_projection_unless_it_has_an_expression() {
    let methods = r##"
        List<Label> findByOrigin(String origin);
        List<Blurb> findByPrice(long price);
        List<Elsewhere> findByShelf(String shelf);
        interface Label { String getShelf(); boolean isSigned(); }
        interface Blurb { @Value("#{target.blurb}") String getText(); }
        "##;
    check(
        &books(methods, ""),
        "
        SELECT s, signed FROM books WHERE origin = @origin

        SELECT * FROM books WHERE price = @price

        SELECT * FROM books WHERE s = @s
        unresolved: a property's name is known only at run time
        ",
    );
}

#[test]
fn an_annotation_wins_over_the_name() {
    let methods = r#"
        @Query("SELECT * FROM |shop.Book| " + "WHERE s = :#{#book.shelf} ORDER BY price;")
        List<Book> findByPriceBetween(Book book);
        @Query(value = """
            SELECT __key__ FROM books
            WHERE origin = @origin""", count = true)
        long many(String origin);
        "#;
    check(
        &books(methods, ""),
        "
        SELECT * FROM books WHERE s = @value_1 ORDER BY price

        SELECT __key__ FROM books WHERE origin = @origin
        ",
    );
}

#[test]
fn each_caller_adds_its_sort_and_one_that_is_unknown_leaves_a_doubt() {
    let methods = "
        Page<Book> findByOrigin(String origin, Pageable page);
        List<Book> findByPrice(long price, Sort order);
        ";
    let callers = r#"
        --- shop/Pages.java
        package shop;
        class Pages {
            static final Sort NEWEST = Sort.by(Sort.Direction.DESC, "added");
            Books books;
            Magazines magazines;
            void list(Sort chosen, boolean up) {
                Pageable page = PageRequest.of(0, 9, Sort.by("shelf").descending().and(NEWEST));
                this.books.findByOrigin("a", page);
                magazines.findByOrigin("a", PageRequest.of(0, 9, Sort.by("issue")));
                books.findByOrigin("a", PageRequest.of(0, 9, Sort.by("price"))); // dslens: ignore
                books.findByPrice(1, Sort.by(up ? Direction.ASC : Direction.DESC, "added"));
                books.findAll(Sort.by(Order.asc("price"), Order.desc("added")));
                books.findAll(Example.of(new Book()));
                books.findAll();
            }
        }
        "#;
    check(
        &books(methods, callers),
        "
        SELECT * FROM books WHERE origin = @origin ORDER BY s DESC, added DESC

        SELECT * FROM books WHERE price = @price
        unresolved: it depends on the parameter `order`

        SELECT * FROM books ORDER BY price, added DESC

        SELECT * FROM books
        unresolved: it takes options that cannot be followed
        ",
    );
}

#[test]
fn kinds_come_through_generic_bases_and_discriminators() {
    check(
        r#"
        --- Pets.java
        import com.google.cloud.spring.data.datastore.core.mapping.*;
        @Entity @DiscriminatorField(field = "type") class HousePet { String name; }
        @DiscriminatorValue("cat") class Cat extends HousePet {}
        interface Named<K, T> extends CrudRepository<T, K> { List<T> findByName(String name); }
        interface Cats extends Handmade, Named<Long, Cat> {}
        interface Handmade { void findByMagic(); }
        --- Users.java
        interface Users extends CrudRepository<SqlUser, Long> { SqlUser findByName(String name); }
        "#,
        "SELECT * FROM housePet WHERE name = @name AND type = 'cat'",
    );
}

#[test]
fn the_library_refuses_the_keywords_that_it_lacks() {
    let methods = "
        List<Book> findByShelfOrOrigin(String shelf, String origin);
        List<Book> findBySignedIsTrue();
        List<Book> findByPriceBetween(long least, long most);
        List<Book> findDistinctByOrigin(String origin);
        ";
    let scan = TestApplication::new(&books(methods, "")).scan();
    let refusals = scan.sites.iter().map(|site| site.shapes[0].reach.refusal.clone().unwrap());
    let expected = ["Or", "True", "Between", "Distinct"]
        .map(|keyword| format!("spring-data-datastore has no operator `{keyword}`"));
    assert_eq!(refusals.map(|it| it.to_string()).collect::<Vec<_>>(), expected);
}

#[test]
fn declarations_that_go_round_end() {
    check(
        r#"
        --- Loops.java
        import com.google.cloud.spring.data.datastore.repository.*;
        interface A extends B {} interface B extends A {}
        class Own extends Own { static final String X = X + X; }
        interface Loops extends DatastoreRepository<Own, Long> { @Query(Own.X) Own any(); }
        "#,
        "
        SELECT * FROM own
        unresolved: its GQL is put together at run time
        ",
    );
}
