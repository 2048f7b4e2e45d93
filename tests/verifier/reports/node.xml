<?xml version="1.0" encoding="utf-8"?>
<testsuites>
	<testsuite name="cart" time="0.005791" disabled="0" errors="0" tests="5" failures="2" skipped="1" hostname="vm">
		<testcase name="adds" time="0.001114" classname="test"/>
		<testcase name="counts" time="0.000380" classname="test"/>
		<testsuite name="total" time="0.002160" disabled="0" errors="0" tests="1" failures="1" skipped="0" hostname="vm">
			<testcase name="sums" time="0.001885" classname="test" failure="Expected values to be strictly equal:3 !== 4">
				<failure type="testCodeFailure" message="Expected values to be strictly equal:3 !== 4">
[Error [ERR_TEST_FAILURE]: Expected values to be strictly equal:

3 !== 4
] {
  code: 'ERR_TEST_FAILURE',
  failureType: 'testCodeFailure',
  cause: AssertionError [ERR_ASSERTION]: Expected values to be strictly equal:
  
  3 !== 4
  
      at TestContext.&lt;anonymous> (/project/test/node.js:7:14)
      at Test.runInAsyncScope (node:async_hooks:206:9)
      at Test.run (node:internal/test_runner/test:796:25)
      at Test.start (node:internal/test_runner/test:702:17) {
    generatedMessage: true,
    code: 'ERR_ASSERTION',
    actual: 3,
    expected: 4,
    operator: 'strictEqual'
  }
}
				</failure>
			</testcase>
		</testsuite>
		<testcase name="throws" time="0.000162" classname="test" failure="no items">
			<failure type="testCodeFailure" message="no items">
[Error [ERR_TEST_FAILURE]: no items] {
  code: 'ERR_TEST_FAILURE',
  failureType: 'testCodeFailure',
  cause: TypeError [Error]: no items
      at exports.total (/project/src/cart.js:1:38)
      at TestContext.&lt;anonymous> (/project/test/node.js:11:5)
      at Test.runInAsyncScope (node:async_hooks:206:9)
      at Test.run (node:internal/test_runner/test:796:25)
}
			</failure>
		</testcase>
		<testcase name="later" time="0.000126" classname="test">
			<skipped type="skipped" message="true"/>
		</testcase>
	</testsuite>
	<!-- tests 5 -->
	<!-- suites 2 -->
	<!-- pass 2 -->
	<!-- fail 2 -->
	<!-- cancelled 0 -->
	<!-- skipped 1 -->
	<!-- todo 0 -->
	<!-- duration_ms 231.09876 -->
</testsuites>
