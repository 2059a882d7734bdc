//! gstore-node: its models, its shortcuts, and the defaults that a schema gives them.

use super::{check, dedent};

/// Makes `app.js`, in which `Post` and `Tag` are models. Only `Post` has defaults for `list`.
fn blog(code: &str) -> String {
    let preamble = "
        --- models/post.js
        const { instances } = require('gstore-node');
        const gstore = instances.get('main');
        const schema = new gstore.Schema({ title: {}, body: { excludeFromIndexes: true } });
        schema.queries('list', { order: { property: 'at', descending: true }, ancestors: ['Blog', 1] });
        module.exports = gstore.model('Post', schema);
        --- models/tag.ts
        export const Tag = orm.model<TagType>('Label', new Schema<TagType>({}));
        --- app.js
        const Post = require('./models/post');
        const { Tag } = require('./models/tag');
        ";
    dedent(preamble) + &dedent(code)
}

#[test]
fn a_models_query_is_the_clients() {
    check(
        &blog(
            "
            function search(author) {
                const query = Post.query().order('at');
                if (author) query.filter('author', author);
                return query.run();
            }
            const byBody = (text) => Post.query('space').filter('body', '=', text).run();
            const rows = () => pool.query('SELECT 1');
            ",
        ),
        "
        SELECT * FROM Post WHERE [[author = @author]] ORDER BY at

        SELECT * FROM Post WHERE body = @body
        unindexed: body
        ",
    );
}

#[test]
fn each_option_of_list_replaces_the_schemas_default() {
    check(
        &blog(
            "
            const newest = () => Post.list();
            const byTitle = () => Post.list({ order: [{ property: 'title' }], filters: ['draft', false] });
            function used() {
                const options = { filters: [['uses', '>', 0], new PropertyFilter('live', '=', true)], select: 'uses' };
                return Tag.list(options);
            }
            ",
        ),
        "
        SELECT * FROM Post WHERE __key__ HAS ANCESTOR @ancestor ORDER BY at DESC

        SELECT * FROM Post WHERE draft = @draft AND __key__ HAS ANCESTOR @ancestor ORDER BY title

        SELECT uses FROM Label WHERE uses > @uses_after AND live = @live
        ",
    );
}

#[test]
fn the_other_shortcuts_are_queries_too() {
    check(
        &blog(
            "
            const one = (name) => Tag.findOne({ name, 'is-live': true }, ['Blog', 1]);
            const later = (day) => Post.findAround('at', day, { after: 9 });
            class Feed { static list() {} }
            const others = () => [Feed.list(), bucket.list({ order: 1 })];
            ",
        ),
        "
        SELECT * FROM Label WHERE name = @name AND `is-live` = @is_live AND __key__ HAS ANCESTOR @ancestor

        SELECT * FROM Post WHERE at > @at_after ORDER BY at DESC
        ",
    );
}

#[test]
fn options_that_are_not_written_out_leave_a_doubt() {
    check(
        &blog(
            "
            function changed(name) {
                const options = { filters: [] };
                options.filters.push(['name', name]);
                return Tag.list(options);
            }
            const api = () => ({ getPosts: Post.list.bind(Post) });
            ",
        ),
        "
        SELECT * FROM Label
        unresolved: a filter is made where it cannot be followed

        SELECT * FROM Post WHERE __key__ HAS ANCESTOR @ancestor ORDER BY at DESC
        unresolved: a filter is made where it cannot be followed
        ",
    );
}
