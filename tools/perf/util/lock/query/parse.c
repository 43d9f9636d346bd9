// SPDX-License-Identifier: GPL-2.0
/*
 * The parser of --filter:
 *
 *   list  = chain {"," chain}
 *   chain = unary {("&&" | "||") unary}
 *   unary = test | "!" unary | "(" list ")"
 *   test  = lock term | SAMPLE-FIELD OPERATOR VALUE | a test of a tracepoint's field
 *
 * term.c has the inside of a lock term, and the lexer in bpf-filter.l knows the names of
 * sample fields and of their constants.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <linux/ctype.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <linux/zalloc.h>

#include "util/bpf-filter.h"
#include <util/bpf-filter-flex.h>
#include <util/bpf-filter-bison.h>

#include "filter.h"

#define MAX_NESTING	32
#define MAX_FIELD_NAME	64

/**
 * struct parser - the state of one filter_tree__parse()
 * @at: the text that is left
 * @tree: what is being built
 * @fields: of the tracepoint, or NULL for another event
 * @error: filled in when a function here returns NULL or -EINVAL
 * @open_parens: around @at
 */
struct parser {
	const char *at;
	struct filter_tree *tree;
	const struct filter_fields *fields;
	struct filter_error *error;
	int open_parens;
};

static struct filter_node *new_node(struct parser *p, enum filter_node_type type, const char *start)
{
	struct filter_node *node = zalloc(sizeof(*node));

	if (!node) {
		filter_error__set(p->error, start, "out of memory");
		return NULL;
	}
	node->type = type;
	node->start = start;
	node->allocated_before = p->tree->nodes;
	p->tree->nodes = node;
	return node;
}

/* Move past @token, and any space before it, if it comes next. */
static bool take(struct parser *p, const char *token)
{
	const char *at = skip_spaces(p->at);

	if (!strstarts(at, token))
		return false;
	p->at = at + strlen(token);
	return true;
}

/* The length of the name that @test starts with. */
int filter__name_length(const char *test)
{
	int len = 0;

	while (isalnum(test[len]) || test[len] == '_')
		len++;
	return len;
}

/* The token that the lexer makes of @len bytes at @s. Its value is in perf_bpf_filter_lval. */
static int token_of(const char *s, size_t len)
{
	YY_BUFFER_STATE buffer = perf_bpf_filter__scan_bytes(s, len);
	int token;

	/* With this set, the lexer takes an unknown word for a path, and prints no error. */
	perf_bpf_filter_needs_path = 1;
	token = perf_bpf_filter_lex();
	perf_bpf_filter__delete_buffer(buffer);
	perf_bpf_filter_lex_destroy();
	return token;
}

/*
 * A cgroup's path ends at white space or a comma, or where it closes one of our parentheses.
 * On a tracepoint it ends at "&&" too, as a test of a field does.
 */
static size_t path_length(const struct parser *p, const char *path)
{
	size_t len = strcspn(path, " \t\n,");
	int depth = 0;

	for (size_t i = 0; i < len; i++) {
		depth += (path[i] == '(') - (path[i] == ')');
		if ((p->open_parens && depth < 0) ||
		    (p->fields && !depth && strstarts(path + i, "&&")))
			return i;
	}
	return len;
}

/* Parse "SAMPLE-FIELD OPERATOR VALUE" into @out. */
static int parse_comparison(struct parser *p, struct filter_comparison *out)
{
	int field_len = filter__name_length(p->at), op_len, value_len;
	bool cgroup = token_of(p->at, field_len) == BFT_SAMPLE_PATH;
	const char *op = skip_spaces(p->at + field_len), *value;

	out->entry.term = perf_bpf_filter_lval.sample.term;
	out->entry.part = perf_bpf_filter_lval.sample.part;

	op_len = strspn(op, "=!<>&");
	if (token_of(op, op_len) != BFT_OP)
		return filter_error__set(p->error, op, "expected ==, !=, <, <=, >, >= or &");
	out->entry.op = perf_bpf_filter_lval.op;
	if (cgroup && out->entry.op != PBF_OP_EQ && out->entry.op != PBF_OP_NEQ)
		return filter_error__set(p->error, op, "cgroup takes only == or !=");

	value = skip_spaces(op + op_len);
	value_len = cgroup ? (int)path_length(p, value) : filter__name_length(value);
	if (token_of(value, value_len) != (cgroup ? BFT_PATH : BFT_NUM))
		return filter_error__set(p->error, value, "expected %s",
					 cgroup ? "a cgroup's path, such as /system.slice" :
						  "a 64-bit number or one of the field's constants");
	out->entry.value = cgroup ? 0 : perf_bpf_filter_lval.num;
	out->cgroup = cgroup ? value : NULL;
	out->cgroup_len = value_len;
	p->at = value + value_len;
	return 0;
}

/* The end of a test in the kernel's syntax, which can have strings and brackets in it. */
static const char *end_of_field_test(const char *s)
{
	const char *end = s;

	for (int depth = 0; *s; s++) {
		if (!depth && (*s == ',' || *s == ')' || strstarts(s, "&&") || strstarts(s, "||")))
			break;
		depth += (*s == '(' || *s == '{') - (*s == ')' || *s == '}');
		if (*s == '"' || *s == '\'')
			s = strchr(s + 1, *s) ?: s + strlen(s) - 1;
		if (!isspace(*s))
			end = s + 1;
	}
	return end;
}

/* Is @name a field that the kernel's filter has for this tracepoint, or for every one? */
static bool is_field(const struct filter_fields *fields, const char *name)
{
	return strstarts(name, "common_") || !strcasecmp(name, "comm") || !strcmp(name, "CPU") ||
	       fields->has(fields->event, name);
}

/* What sort of test comes next, going by its first word. */
static enum filter_node_type type_of_test(const struct parser *p)
{
	int len = filter__name_length(p->at), token;
	char name[MAX_FIELD_NAME] = "";

	/* A tracepoint may have a field called lock_held. */
	if (lock_term__starts(p->at) &&
	    (!p->fields || *skip_spaces(p->at + lock_word__length(p->at)) == '('))
		return FILTER_LOCK;

	if (len < MAX_FIELD_NAME)
		memcpy(name, p->at, len);
	if (p->fields && is_field(p->fields, name))
		return FILTER_FIELD;
	if (p->fields && !strcmp(name, "cpu"))
		return FILTER_SAMPLE_OR_FIELD;
	token = token_of(p->at, len);
	return token == BFT_SAMPLE || token == BFT_SAMPLE_PATH ? FILTER_SAMPLE : FILTER_UNKNOWN;
}

/* Say what is wrong with a @test that is FILTER_UNKNOWN. */
int filter__unknown_test(const char *test, struct filter_error *error)
{
	if (!filter__name_length(test))
		return filter_error__set(error, test,
					 "expected a term, such as lock_held(mutex) or cpu == 1");
	return filter_error__set(error, test,
				 "'%.*s' is neither a sample field, nor a field of the event, nor a lock term; perf-record(1) lists them",
				 filter__name_length(test), test);
}

static struct filter_node *parse_test(struct parser *p)
{
	struct filter_node *node = new_node(p, type_of_test(p), p->at);
	struct filter_tree *tree = p->tree;
	int err = 0;

	if (!node)
		return NULL;
	if (node->type == FILTER_LOCK) {
		tree->first_lock = tree->first_lock ?: p->at;
		tree->first_bpf = tree->first_bpf ?: p->at;
		err = lock_term__parse(&node->lock, &p->at, p->error);
	} else if (node->type == FILTER_SAMPLE) {
		tree->first_bpf = tree->first_bpf ?: p->at;
		err = parse_comparison(p, &node->comparison);
	} else if (!p->fields) {
		err = filter__unknown_test(p->at, p->error);
	} else {
		const char *end = end_of_field_test(p->at);

		/* The kernel has tests of cpu that BPF lacks, such as cpu & CPUS{1-3}. */
		if (node->type == FILTER_SAMPLE_OR_FIELD &&
		    (parse_comparison(p, &node->comparison) || p->at != end))
			node->type = FILTER_FIELD;
		p->at = end;
	}
	node->end = p->at;
	return err ? NULL : node;
}

static struct filter_node *parse_list(struct parser *p);

static struct filter_node *parse_primary(struct parser *p)
{
	struct filter_node *node;

	p->at = skip_spaces(p->at);
	if (!take(p, "("))
		return parse_test(p);
	if (++p->open_parens > MAX_NESTING) {
		filter_error__set(p->error, p->at - 1, "parentheses nest at most %d deep",
				  MAX_NESTING);
		return NULL;
	}
	node = parse_list(p);
	if (node && !take(p, ")")) {
		filter_error__set(p->error, skip_spaces(p->at), "expected ')', ',', || or &&");
		return NULL;
	}
	p->open_parens--;
	return node;
}

static struct filter_node *parse_unary(struct parser *p)
{
	struct filter_node *node;

	if (*skip_spaces(p->at) != '!')
		return parse_primary(p);
	node = new_node(p, FILTER_NOT, skip_spaces(p->at));
	if (!node)
		return NULL;
	while (take(p, "!"))
		node->negates = !node->negates;
	node->child = parse_primary(p);
	node->end = p->at;
	return node->child ? node : NULL;
}

/**
 * parse_operands - parse one operand, or several with operators between them
 * @p: the parser
 * @parse_operand: parses one
 * @and_op: the operator that means "and" at this level of the grammar
 * @or_op: the one that means "or", or NULL
 *
 * Return: the one operand, or a node that has them all as its children; or NULL.
 */
static struct filter_node *parse_operands(struct parser *p,
					  struct filter_node *(*parse_operand)(struct parser *),
					  const char *and_op, const char *or_op)
{
	const char *start = skip_spaces(p->at);
	struct filter_node *last = parse_operand(p), *parent = NULL;

	while (last) {
		const char *operator = skip_spaces(p->at);
		enum filter_node_type type = take(p, and_op) ? FILTER_AND : FILTER_OR;

		if (type == FILTER_OR && !(or_op && take(p, or_op)))
			return parent ?: last;
		if (!parent) {
			parent = new_node(p, type, start);
			if (!parent)
				return NULL;
			parent->child = last;
		}
		/* The kernel binds && tighter, as C does, and so finds an OR at the top. */
		if (type != parent->type) {
			parent->mixed = parent->mixed ?: operator;
			parent->type = FILTER_OR;
		}
		last->sibling = parse_operand(p);
		last = last->sibling;
		if (last)
			last->operator = operator;
		parent->end = p->at;
	}
	return NULL;
}

static struct filter_node *parse_chain(struct parser *p)
{
	return parse_operands(p, parse_unary, "&&", "||");
}

static struct filter_node *parse_list(struct parser *p)
{
	return parse_operands(p, parse_chain, ",", NULL);
}

/**
 * filter_tree__parse - parse a filter
 * @tree: filled in; it needs filter_tree__exit(), also after an error
 * @text: the filter, which must outlast @tree
 * @fields: of the tracepoint that the filter is for, or NULL for another event
 * @error: filled in on failure
 *
 * On a tracepoint, if @tree->first_bpf is NULL afterwards, the filter needs no BPF. The caller
 * then leaves the text for the kernel to check, even if this function has failed.
 *
 * Return: 0 or -EINVAL.
 */
int filter_tree__parse(struct filter_tree *tree, const char *text,
		       const struct filter_fields *fields, struct filter_error *error)
{
	struct parser p = { .at = text, .tree = tree, .fields = fields, .error = error };
	struct filter_node *root;

	*tree = (struct filter_tree){};
	root = parse_list(&p);
	if (!root)
		return -EINVAL;
	if (*skip_spaces(p.at))
		return filter_error__set(error, skip_spaces(p.at),
					 "expected ',', || or &&, or the end");
	tree->root = root;
	return 0;
}

void filter_tree__exit(struct filter_tree *tree)
{
	while (tree->nodes) {
		struct filter_node *node = tree->nodes;

		tree->nodes = node->allocated_before;
		lock_term__exit(&node->lock);
		free(node);
	}
	tree->root = NULL;
}
