<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE xmeml>
<xmeml version="4">
<sequence id="sequence-1" explodedTracks="true">
<uuid>00000000-0000-4000-8000-000000000001</uuid>
<duration>250</duration>
<rate><timebase>25</timebase><ntsc>FALSE</ntsc></rate>
<name>Rough é</name>
<media>
<video>
<format><samplecharacteristics><width>1080</width><height>1920</height></samplecharacteristics></format>
<track MZ.TrackName="Main">
<clipitem id="clipitem-1">
<name>talk.mov</name><enabled>TRUE</enabled><duration>150</duration>
<rate><timebase>25</timebase><ntsc>FALSE</ntsc></rate>
<start>0</start><end>-1</end><in>10</in><out>115</out>
<file id="file-1">
<name>talk.mov</name><pathurl>file://localhost/D%3a/shoot/talk.mov</pathurl>
<rate><timebase>25</timebase><ntsc>FALSE</ntsc></rate><duration>150</duration>
<media><video/><audio><channelcount>2</channelcount></audio></media>
</file>
<filter><effect><name>Basic Motion</name><effectid>basic</effectid>
<parameter><parameterid>scale</parameterid><value>120</value></parameter></effect></filter>
<link><linkclipref>clipitem-1</linkclipref></link>
<link><linkclipref>clipitem-5</linkclipref></link>
<link><linkclipref>clipitem-7</linkclipref></link>
</clipitem>
<transitionitem>
<start>95</start><end>105</end><alignment>center</alignment>
<rate><timebase>25</timebase><ntsc>FALSE</ntsc></rate>
<effect><name>Push</name><effectid>Push</effectid><effecttype>transition</effecttype></effect>
</transitionitem>
<clipitem id="clipitem-2">
<name>talk.mov</name><enabled>TRUE</enabled><duration>150</duration>
<rate><timebase>25</timebase><ntsc>FALSE</ntsc></rate>
<start>-1</start><end>200</end><in>15</in><out>120</out>
<file id="file-1"/>
</clipitem>
<clipitem id="clipitem-3">
<name>fast</name><enabled>TRUE</enabled><duration>75</duration>
<rate><timebase>25</timebase><ntsc>FALSE</ntsc></rate>
<start>200</start><end>250</end><in>10</in><out>60</out>
<file id="file-1"/>
<filter><effect><name>Time Remap</name><effectid>timeremap</effectid>
<parameter><parameterid>speed</parameterid><value>200</value></parameter></effect></filter>
</clipitem>
</track>
<track>
<generatoritem id="clipitem-4">
<name>Title</name><enabled>TRUE</enabled><duration>3000</duration>
<rate><timebase>25</timebase><ntsc>FALSE</ntsc></rate>
<start>10</start><end>80</end><in>1000</in><out>1070</out>
<effect><name>Text</name><effectid>Text</effectid><effecttype>generator</effecttype>
<parameter><parameterid>str</parameterid><value>Q &amp; A</value></parameter></effect>
</generatoritem>
</track>
</video>
<audio>
<track currentExplodedTrackIndex="0" totalExplodedTrackCount="2" premiereTrackType="Stereo">
<clipitem id="clipitem-5" premiereChannelType="stereo">
<name>talk.mov</name><enabled>TRUE</enabled><duration>150</duration>
<rate><timebase>25</timebase><ntsc>FALSE</ntsc></rate>
<start>0</start><end>100</end><in>10</in><out>110</out>
<file id="file-1"/>
<sourcetrack><mediatype>audio</mediatype><trackindex>1</trackindex></sourcetrack>
<link><linkclipref>clipitem-1</linkclipref></link>
<link><linkclipref>clipitem-5</linkclipref></link>
<link><linkclipref>clipitem-7</linkclipref></link>
</clipitem>
<clipitem id="clipitem-6" premiereChannelType="stereo">
<name>talk.mov</name><enabled>TRUE</enabled><duration>150</duration>
<rate><timebase>25</timebase><ntsc>FALSE</ntsc></rate>
<start>100</start><end>225</end><in>20</in><out>145</out>
<file id="file-1"/>
<sourcetrack><mediatype>audio</mediatype><trackindex>1</trackindex></sourcetrack>
</clipitem>
<outputchannelindex>1</outputchannelindex>
</track>
<track currentExplodedTrackIndex="1" totalExplodedTrackCount="2" premiereTrackType="Stereo">
<clipitem id="clipitem-7" premiereChannelType="stereo">
<name>talk.mov</name><enabled>TRUE</enabled><duration>150</duration>
<rate><timebase>25</timebase><ntsc>FALSE</ntsc></rate>
<start>0</start><end>100</end><in>10</in><out>110</out>
<file id="file-1"/>
<sourcetrack><mediatype>audio</mediatype><trackindex>2</trackindex></sourcetrack>
</clipitem>
<clipitem id="clipitem-8" premiereChannelType="stereo">
<name>talk.mov</name><enabled>TRUE</enabled><duration>150</duration>
<rate><timebase>25</timebase><ntsc>FALSE</ntsc></rate>
<start>100</start><end>225</end><in>20</in><out>145</out>
<file id="file-1"/>
<sourcetrack><mediatype>audio</mediatype><trackindex>2</trackindex></sourcetrack>
</clipitem>
<outputchannelindex>2</outputchannelindex>
</track>
</audio>
</media>
<timecode><rate><timebase>25</timebase><ntsc>FALSE</ntsc></rate><string>01:00:00:00</string><frame>90000</frame></timecode>
<marker><comment>Mine</comment><name>Chapter</name><in>150</in><out>-1</out><pproColor>4294741314</pproColor></marker>
</sequence>
</xmeml>
