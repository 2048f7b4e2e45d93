<?xml version="1.0" encoding="UTF-8"?>
<!-- Written to go-junit-report's format, not captured from it. -->
<testsuites tests="3" errors="1" failures="1">
	<testsuite name="example.com/shop/broken" tests="1" failures="0" errors="1" id="0" time="0.000">
		<testcase name="[build failed]" classname="example.com/shop/broken" time="0.000">
			<error message="Build error"><![CDATA[broken/broken_test.go:3:28: undefined: missing]]></error>
		</testcase>
	</testsuite>
	<testsuite name="example.com/shop/cart" tests="2" failures="1" errors="0" id="1" time="0.008">
		<testcase name="TestAdds" classname="example.com/shop/cart" time="0.000"></testcase>
		<testcase name="TestTotal/sums" classname="example.com/shop/cart" time="0.000">
			<failure message="Failed"><![CDATA[    cart_test.go:6: got 3, want 4]]></failure>
		</testcase>
	</testsuite>
</testsuites>
