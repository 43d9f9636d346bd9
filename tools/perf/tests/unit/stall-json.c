// SPDX-License-Identifier: GPL-2.0
/* The JSON of a stall: every field, null for what is not known, and names that need escapes. */
#include "example-stall.h"
#include "unit.h"
#include "kselftest_harness.h"

/* The JSON of @stall, which this deletes. To spare the tests backslashes, each " becomes '. */
static const char *json_of(struct stall *stall)
{
	char *text;

	stall__print_json(stall, example__out());
	stall__delete(stall);
	text = (char *)example__text();
	for (char *c = text; *c; c++)
		*c = *c == '"' ? '\'' : *c == '\'' ? '?' : *c;
	return text;
}

#define PLAIN(comm, tid) \
	"'comm':'" comm "','pid':10" #tid ",'tid':" #tid ",'cgroup':'/'," \
	"'policy':'OTHER','priority':0,'nice':0,'stack':null"
#define IP \
	"'comm':'ip','pid':105,'tid':5,'cgroup':'/','policy':'OTHER','priority':0,'nice':5," \
	"'stack':['walk']"
#define IP_STATE \
	"'state':'runnable','preempted_by':{'comm':'hog','pid':106,'tid':6,'cgroup':'/'," \
	"'policy':'RR','priority':50,'nice':0,'stack':null}," \
	"'functions':[{'name':'copy','percent':75}]"

TEST(every_field)
{
	static const char * const parts[] = {
		"{'start_ns':5,'ongoing':true,'deadlock':false,'gave_up':false,",
		"'in_interrupt':false,'sampled':false,'cpu':3,",
		"'waiter':{'comm':'db','pid':101,'tid':1,'cgroup':'/app','policy':'FIFO',",
		"'priority':90,'nice':0,'stack':['inner','outer']},'wait_ns':800000000,",
		"'lock':{'name':'mmap_lock','type':'rwsem','mode':'R','address':'0xabc0',",
		"'instance':'0xabc0'},",
		"'holders':[{" PLAIN("backup", 4) ",'mode':'R','readers':7,'held_ns':600000000,",
		"'running_ns':0,'runnable_ns':0,'throttled_ns':0,'asleep_ns':600000000,",
		"'state':'asleep','preempted_by':null,'functions':[],",
		"'waiting_for':{'wait_ns':500000000,'lock':{'name':'rtnl_mutex','type':'mutex',",
		"'mode':'W','address':'0xffffffff81000040','instance':'0xffffffff81000040'},",
		"'holders':[{" IP ",'mode':'W','readers':null,'held_ns':500000000,",
		"'running_ns':50000000,'runnable_ns':275000000,'throttled_ns':100000000,",
		"'asleep_ns':25000000," IP_STATE ",'waiting_for':null}],",
		"'woken':[],'unknown_ns':0,'unknown_why':null,'behind':null,'hint':null}}],",
		"'woken':[{" PLAIN("next", 7) ",'mode':null,'readers':null,'held_ns':120000000,",
		"'running_ns':null,'runnable_ns':null,'throttled_ns':null,'asleep_ns':null,",
		"'state':null,'preempted_by':null,'functions':[],'waiting_for':null}],",
		"'unknown_ns':80000000,",
		"'unknown_why':'readers had it, and the kernel does not record who they are',",
		"'behind':{" PLAIN("writer", 2) "},'hint':{" PLAIN("last", 3) "},",
		"'cause':{" IP "," IP_STATE ",'priority_inversion':true}}\n",
	};
	const char *text = json_of(example__full(NULL));

	for (size_t i = 0; i < ARRAY_SIZE(parts); text += strlen(parts[i++])) {
		ASSERT_EQ(0, strncmp(parts[i], text, strlen(parts[i])))
			TH_LOG("%s is not the start of %s", parts[i], text);
	}
	EXPECT_STREQ("", text);
}

TEST(null_for_what_is_not_known)
{
	struct stall *stall = example__stall(NULL, LOCK_UNKNOWN, NULL, LOCK_UNKNOWN);
	const char *text;

	stall->start_ns = stall->waiter.pid = LOCK_UNKNOWN;
	stall->waiter.cgroup = NULL;
	stall->waiter.policy = 99;
	stall->wait.lock = (struct named_lock){};
	text = json_of(stall);
	EXPECT_CONTAINS(text, "{'start_ns':null,");
	EXPECT_CONTAINS(text, "{'comm':null,'pid':null,'tid':null,'cgroup':null,'policy':null,");
	EXPECT_CONTAINS(text, "'wait_ns':null,'lock':{'name':null,'type':null,");
	EXPECT_CONTAINS(text, "'address':null,'instance':null},'holders':[],");
	EXPECT_CONTAINS(text, "'cause':null}\n");
}

/* The example has 15 strings, and the cause repeats four of them. */
TEST(hostile_names)
{
	const char *text = json_of(example__full(HOSTILE));

	EXPECT_EQ(19, example__count(text, "'a\\u000a\\u001b[2J\\u0022\\u005c%n\\u00ff'"));
	EXPECT_EQ(1, example__count(text, "\n"));
}

TEST_HARNESS_MAIN
